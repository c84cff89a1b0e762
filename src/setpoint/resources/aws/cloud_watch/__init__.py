"""AWS::CloudWatch types, which are made of Aodh's alarms."""
