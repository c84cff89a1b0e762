"""The nested stack of a load balancer.

HAProxy's configuration is in the server's metadata, which the guest polls, so that it changes in place. Any
change to the user data replaces the servers of existing stacks, and so changes their addresses.
"""

TEMPLATE = """\
heat_template_version: wallaby
parameters:
  LbImageId: {type: string, default: Fedora-Cloud-Base-20141203-21.x86_64}
  LbFlavor: {type: string, default: m1.small}
  LBTimeout: {type: number, default: 600}
  key: {type: string}
  balancer: {type: json}
resources:
  config:
    type: AWS::ElasticLoadBalancing::ProxyConfig
    properties:
      Instances: {get_param: [balancer, Instances]}
      Listeners: {get_param: [balancer, Listeners]}
      HealthCheck: {get_param: [balancer, HealthCheck]}
  user:
    type: AWS::IAM::User
  access:
    type: AWS::IAM::AccessKey
    properties: {UserName: {get_resource: user}}
  handle:
    type: AWS::CloudFormation::WaitConditionHandle
  server:
    type: AWS::EC2::Instance
    metadata:
      AWS::CloudFormation::Init:
        config:
          packages:
            yum: {cronie: [], haproxy: []}
          files:
            /etc/haproxy/haproxy.cfg:
              mode: "000644"
              content: {get_attr: [config, text]}
            /etc/cfn/cfn-credentials:
              mode: "000600"
              content:
                str_replace:
                  template: |
                    AWSAccessKeyId=$KEY
                    AWSSecretKey=$SECRET
                  params: {$KEY: {get_resource: access}, $SECRET: {get_attr: [access, SecretAccessKey]}}
            /etc/cfn/cfn-hup.conf:
              mode: "000600"
              content:
                str_replace:
                  template: |
                    [main]
                    stack=$STACK
                    region=nova
                    credential-file=/etc/cfn/cfn-credentials
                  params: {$STACK: {get_param: OS::stack_name}}
            /etc/cfn/hooks.conf:
              mode: "000600"
              content: |
                [haproxy]
                path=Resources.server.Metadata
                triggers=post.update
                runas=root
                action=/usr/local/sbin/configure-haproxy
            /usr/local/sbin/configure-haproxy:
              mode: "000700"
              content:
                str_replace:
                  template: |
                    #!/bin/sh
                    /opt/aws/bin/cfn-init -s '$STACK' -r server && exec systemctl reload-or-restart haproxy
                  params: {$STACK: {get_param: OS::stack_name}}
            /etc/cron.d/cfn-hup:
              mode: "000644"
              content: |
                * * * * * root /opt/aws/bin/cfn-hup -f >/dev/null 2>&1
    properties:
      ImageId: {get_param: LbImageId}
      InstanceType: {get_param: LbFlavor}
      KeyName: {get_param: key}
      SecurityGroups: {get_param: [balancer, SecurityGroups]}
      UserData:
        str_replace:
          template: |
            #!/bin/sh
            /opt/aws/bin/cfn-init &&
            { ! selinuxenabled || setsebool -P haproxy_connect_any on; } &&
            systemctl enable crond haproxy &&
            systemctl restart crond haproxy
            /opt/aws/bin/cfn-signal -e $? -r 'Setting up HAProxy' '$HANDLE'
          params: {$HANDLE: {get_resource: handle}}
  ready:
    type: AWS::CloudFormation::WaitCondition
    depends_on: server
    properties: {Handle: {get_resource: handle}, Timeout: {get_param: LBTimeout}}
outputs:
  address: {value: {get_attr: [server, PublicIp]}}
"""
