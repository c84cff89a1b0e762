"""AWS::ElasticLoadBalancing types, which are made of servers."""
