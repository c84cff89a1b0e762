# What docs/types.md says of each type. One that is in neither list has run only against the sandbox.

# Its scenarios have passed against the real service.
real:
  - AWS::AutoScaling::AutoScalingGroup
  - AWS::EC2::Instance
  - AWS::EC2::Volume
  - AWS::EC2::VolumeAttachment
  - OS::Cinder::Volume
  - OS::Cinder::VolumeAttachment
  - OS::Heat::InstanceGroup
  - OS::Neutron::FloatingIP
  - OS::Neutron::FloatingIPAssociation
  - OS::Neutron::Net
  - OS::Neutron::Port
  - OS::Neutron::Router
  - OS::Neutron::RouterInterface
  - OS::Neutron::SecurityGroup
  - OS::Neutron::SecurityGroupRule
  - OS::Neutron::Subnet
  - OS::Nova::HostAggregate
  - OS::Nova::KeyPair
  - OS::Nova::Server
  - OS::Nova::ServerGroup

no_service:
  - AWS::AutoScaling::LaunchConfiguration
  - AWS::AutoScaling::ScalingPolicy
  - AWS::CloudFormation::Stack
  - AWS::CloudFormation::WaitCondition
  - AWS::CloudFormation::WaitConditionHandle
  - AWS::IAM::AccessKey
  - AWS::IAM::User
  - OS::Heat::AccessPolicy
  - OS::Heat::AutoScalingGroup
  - OS::Heat::CloudConfig
  - OS::Heat::Delay
  - OS::Heat::DeployedServer
  - OS::Heat::MultipartMime
  - OS::Heat::None
  - OS::Heat::RandomString
  - OS::Heat::ResourceChain
  - OS::Heat::ResourceGroup
  - OS::Heat::ScalingPolicy
  - OS::Heat::SoftwareComponent
  - OS::Heat::SoftwareConfig
  - OS::Heat::SoftwareDeployment
  - OS::Heat::SoftwareDeploymentGroup
  - OS::Heat::SoftwareDeployments
  - OS::Heat::Stack
  - OS::Heat::StructuredConfig
  - OS::Heat::StructuredDeployment
  - OS::Heat::StructuredDeploymentGroup
  - OS::Heat::StructuredDeployments
  - OS::Heat::TestResource
  - OS::Heat::UpdateWaitConditionHandle
  - OS::Heat::Value
  - OS::Heat::WaitCondition
  - OS::Heat::WaitConditionHandle

# A sentence more.
notes: {}
