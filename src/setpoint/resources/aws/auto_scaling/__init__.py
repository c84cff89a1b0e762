"""AWS::AutoScaling types."""
