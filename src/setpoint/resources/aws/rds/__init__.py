"""AWS::RDS types, which are made of servers."""
