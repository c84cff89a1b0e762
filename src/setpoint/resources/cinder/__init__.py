"""The `OS::Cinder::` types, and what their `AWS::` twins share with them."""
