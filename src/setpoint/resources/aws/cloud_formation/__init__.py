"""AWS::CloudFormation types."""
