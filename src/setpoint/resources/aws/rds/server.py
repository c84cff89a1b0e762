"""The nested stack of a database instance.

The script is the server's user data. Any change to its text replaces the servers of existing stacks, and so
loses their databases.
"""

import shlex

TEMPLATE = """\
heat_template_version: wallaby
parameters:
  DBImageId: {type: string, default: F19-x86_64-cfntools}
  flavor: {type: string}
  port: {type: string}
  key: {type: string}
  script: {type: string, hidden: true}
resources:
  access:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: A database server
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: {get_param: port}, ToPort: {get_param: port}, CidrIp: 0.0.0.0/0}
        - {IpProtocol: tcp, FromPort: "22", ToPort: "22", CidrIp: 0.0.0.0/0}
        - {IpProtocol: icmp, FromPort: "-1", ToPort: "-1", CidrIp: 0.0.0.0/0}
  handle:
    type: AWS::CloudFormation::WaitConditionHandle
  server:
    type: AWS::EC2::Instance
    properties:
      ImageId: {get_param: DBImageId}
      InstanceType: {get_param: flavor}
      KeyName: {get_param: key}
      SecurityGroups: [{get_resource: access}]
      UserData:
        list_join:
          - ""
          - - {get_param: script}
            - "/opt/aws/bin/cfn-signal -e $? -r 'Setting up MariaDB' '"
            - {get_resource: handle}
            - "'\\n"
  ready:
    type: AWS::CloudFormation::WaitCondition
    depends_on: server
    properties: {Handle: {get_resource: handle}, Timeout: 600}
outputs:
  Endpoint.Address: {value: {get_attr: [server, PublicIp]}}
  Endpoint.Port: {value: {get_param: port}}
"""


def script(database: str, user: str, password: str, *, port: str) -> str:
    """Its exit status says whether the database is ready."""
    name = "`{}`".format(database.replace("`", "``"))
    statements = (
        f"CREATE DATABASE {name}; "
        f"GRANT ALL ON {name}.* TO {_literal(user)}@'%' IDENTIFIED BY {_literal(password)}; "
        f"SET PASSWORD = PASSWORD({_literal(password)});"
    )
    steps = (
        "yum -y install mariadb mariadb-server",
        f"printf '[mysqld]\\nport=%s\\n' {shlex.quote(port)} > /etc/my.cnf.d/port.cnf",
        "unit=$(systemctl list-unit-files | grep -Eo '^(mariadb|mysqld)\\.service' | head -n 1)",
        'systemctl enable "$unit"',
        'systemctl start "$unit"',
        f"{{ ! command -v iptables || iptables -I INPUT -p tcp --dport {shlex.quote(port)} -j ACCEPT; }}",
        f"printf %s {shlex.quote(statements)} | mysql -u root",
    )
    return "#!/bin/sh\n" + " &&\n".join(steps) + "\n"


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("\\", "\\\\").replace("'", "''"))
