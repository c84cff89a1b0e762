"""The `OS::Cinder::` types, and what their `AWS::` counterparts share with them."""
