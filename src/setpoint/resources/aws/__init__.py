"""The `AWS::` types. Each shares the code of its `OS::` counterpart."""
