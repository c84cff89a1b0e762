"""AWS::IAM types. They make nothing in Keystone: their keys open only the callback app."""
