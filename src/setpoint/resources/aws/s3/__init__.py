"""AWS::S3 types, which are made in Swift."""
