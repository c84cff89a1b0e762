"""CloudFormation's database service, as a server that runs MariaDB."""
