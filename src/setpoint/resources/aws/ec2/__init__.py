"""The `AWS::EC2::` types."""
