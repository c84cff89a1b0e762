# What the type reference says of each type. One that is in neither list has run only against the sandbox.

# Its scenarios have passed against the real service.
real:
  - AWS::AutoScaling::AutoScalingGroup
  - AWS::CloudWatch::Alarm
  - AWS::EC2::EIP
  - AWS::EC2::EIPAssociation
  - AWS::EC2::Instance
  - AWS::EC2::NetworkInterface
  - AWS::EC2::RouteTable
  - AWS::EC2::SecurityGroup
  - AWS::EC2::Subnet
  - AWS::EC2::SubnetRouteTableAssociation
  - AWS::EC2::VPC
  - AWS::EC2::VPCGatewayAttachment
  - AWS::EC2::Volume
  - AWS::EC2::VolumeAttachment
  - AWS::ElasticLoadBalancing::LoadBalancer
  - AWS::S3::Bucket
  - OS::Aodh::Alarm
  - OS::Aodh::CompositeAlarm
  - OS::Aodh::EventAlarm
  - OS::Aodh::GnocchiAggregationByMetricsAlarm
  - OS::Aodh::GnocchiAggregationByResourcesAlarm
  - OS::Aodh::GnocchiResourcesAlarm
  - OS::Aodh::LBMemberHealthAlarm
  - OS::Aodh::PrometheusAlarm
  - OS::Barbican::CertificateContainer
  - OS::Barbican::GenericContainer
  - OS::Barbican::Order
  - OS::Barbican::RSAContainer
  - OS::Barbican::Secret
  - OS::Blazar::Host
  - OS::Blazar::Lease
  - OS::Cinder::EncryptedVolumeType
  - OS::Cinder::QoSAssociation
  - OS::Cinder::QoSSpecs
  - OS::Cinder::Quota
  - OS::Cinder::Volume
  - OS::Cinder::VolumeAttachment
  - OS::Cinder::VolumeType
  - OS::Designate::RecordSet
  - OS::Designate::Zone
  - OS::Glance::WebImage
  - OS::Heat::InstanceGroup
  - OS::Heat::SwiftSignal
  - OS::Heat::SwiftSignalHandle
  - OS::Ironic::Port
  - OS::Keystone::Domain
  - OS::Keystone::Endpoint
  - OS::Keystone::Group
  - OS::Keystone::GroupRoleAssignment
  - OS::Keystone::Project
  - OS::Keystone::Region
  - OS::Keystone::Role
  - OS::Keystone::Service
  - OS::Keystone::User
  - OS::Keystone::UserRoleAssignment
  - OS::Magnum::BayModel
  - OS::Magnum::Cluster
  - OS::Magnum::ClusterTemplate
  - OS::Manila::SecurityService
  - OS::Manila::Share
  - OS::Manila::ShareNetwork
  - OS::Manila::ShareType
  - OS::Mistral::CronTrigger
  - OS::Mistral::ExternalResource
  - OS::Mistral::Workflow
  - OS::Neutron::AddressScope
  - OS::Neutron::ExtraRoute
  - OS::Neutron::ExtraRouteSet
  - OS::Neutron::FloatingIP
  - OS::Neutron::FloatingIPAssociation
  - OS::Neutron::FloatingIPPortForward
  - OS::Neutron::FlowClassifier
  - OS::Neutron::IKEPolicy
  - OS::Neutron::IPsecPolicy
  - OS::Neutron::IPsecSiteConnection
  - OS::Neutron::L2Gateway
  - OS::Neutron::L2GatewayConnection
  - OS::Neutron::MeteringLabel
  - OS::Neutron::MeteringRule
  - OS::Neutron::Net
  - OS::Neutron::Port
  - OS::Neutron::PortChain
  - OS::Neutron::PortPair
  - OS::Neutron::PortPairGroup
  - OS::Neutron::ProviderNet
  - OS::Neutron::QoSBandwidthLimitRule
  - OS::Neutron::QoSDscpMarkingRule
  - OS::Neutron::QoSMinimumBandwidthRule
  - OS::Neutron::QoSMinimumPacketRateRule
  - OS::Neutron::QoSPolicy
  - OS::Neutron::Quota
  - OS::Neutron::RBACPolicy
  - OS::Neutron::Router
  - OS::Neutron::RouterGateway
  - OS::Neutron::RouterInterface
  - OS::Neutron::SecurityGroup
  - OS::Neutron::SecurityGroupRule
  - OS::Neutron::Segment
  - OS::Neutron::Subnet
  - OS::Neutron::SubnetPool
  - OS::Neutron::TaaS::TapFlow
  - OS::Neutron::TaaS::TapService
  - OS::Neutron::Trunk
  - OS::Neutron::VPNService
  - OS::Nova::Flavor
  - OS::Nova::FloatingIP
  - OS::Nova::FloatingIPAssociation
  - OS::Nova::HostAggregate
  - OS::Nova::KeyPair
  - OS::Nova::Quota
  - OS::Nova::Server
  - OS::Nova::ServerGroup
  - OS::Octavia::AvailabilityZone
  - OS::Octavia::AvailabilityZoneProfile
  - OS::Octavia::Flavor
  - OS::Octavia::FlavorProfile
  - OS::Octavia::HealthMonitor
  - OS::Octavia::L7Policy
  - OS::Octavia::L7Rule
  - OS::Octavia::Listener
  - OS::Octavia::LoadBalancer
  - OS::Octavia::Pool
  - OS::Octavia::PoolMember
  - OS::Octavia::Quota
  - OS::Swift::Container
  - OS::Trove::Cluster
  - OS::Trove::Instance
  - OS::Zun::Container
  - OS::Zaqar::MistralTrigger
  - OS::Zaqar::Queue
  - OS::Zaqar::SignedQueueURL
  - OS::Zaqar::Subscription

no_service:
  - AWS::AutoScaling::LaunchConfiguration
  - AWS::AutoScaling::ScalingPolicy
  - AWS::CloudFormation::Stack
  - AWS::CloudFormation::WaitCondition
  - AWS::CloudFormation::WaitConditionHandle
  - AWS::EC2::InternetGateway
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
notes:
  AWS::CloudWatch::Alarm: Only Ussuri's, Victoria's and Wallaby's Aodh have such alarms. On any other, its creation fails.
  AWS::ElasticLoadBalancing::LoadBalancer: >-
    No guest has run its script. Its server follows the parameters `LbImageId`, `LbFlavor`, `LBTimeout` and `KeyName`,
    if the stack has them. The image, by default `Fedora-Cloud-Base-20141203-21.x86_64`, needs `yum` and
    `heat-cfntools`. The guest looks for changes once a minute. Its nested stack differs from Heat's, so one that Heat
    made cannot be imported.
  AWS::IAM::User: "`LoginProfile` is refused, since no Keystone user is made."
  AWS::RDS::DBInstance: >-
    No guest has run its script. It boots the image `F19-x86_64-cfntools`, or the one that `parameter_defaults` give
    as `DBImageId`, which needs `yum` and `cfn-signal`. Its nested stack differs from Heat's, so one that Heat made
    cannot be imported.
  AWS::S3::Bucket: Unlike in Heat, a change is made in place. `PublicReadWrite` is refused.
  OS::Aodh::Alarm: Only Ussuri's, Victoria's and Wallaby's Aodh have such alarms. On any other, its creation fails.
  OS::Barbican::Order: Unlike in Heat, `pass_phrase` does encrypt the private key. The type `certificate` is refused.
  OS::Barbican::Secret: A `decrypted_payload` that is not UTF-8 is given in Base64.
  OS::Blazar::Host: The capabilities `id` and `name` are refused.
  OS::Blazar::Lease: It is not deleted while a server runs on it. Blazar still deletes them all at `end_date`.
  OS::Designate::Zone: One that has served is not replaced for being in `ERROR`.
  OS::Heat::TestResource: "`attr_wait_secs` and `constraint_prop_secs` are refused."
  OS::Ironic::Port: Unlike in Heat, a new `node` replaces it.
  OS::Magnum::Cluster: A smaller `node_count` counts as a loss of data.
  OS::Manila::SecurityService: A password that is changed by hand is not seen as drift.
  OS::Manila::Share: One that has served is not replaced for being in `error`. One in the recycle bin is reported as drift, and left there.
  OS::Mistral::CronTrigger: One with a `count`, or with no `pattern`, is not made again once it is gone, since Mistral deletes a spent trigger.
  OS::Mistral::ExternalResource: A plan counts its `DELETE` workflow as a loss of data.
  OS::Mistral::Workflow: The executions that its signals started are deleted with it, once they have ended.
  OS::Neutron::IKEPolicy: Give `auth_algorithm`, since Neutron 29 fails on the default. One that is in use cannot be changed in place.
  OS::Neutron::IPsecPolicy: Give `auth_algorithm`, since Neutron 29 fails on the default. One that is in use cannot be changed in place.
  OS::Neutron::VPNService: It cannot be changed in place before its first connection. A token stays in its description.
  OS::Nova::Server: "`reservation_id` is refused, since Nova chooses it."
  OS::Octavia::AvailabilityZone: A new `name` replaces it, since Octavia cannot rename one.
  OS::Octavia::LoadBalancer: It can be replaced at the same `vip_address` only while it has no listeners or pools.
  OS::Swift::Container: Unlike in Heat, only a new `name` replaces it, and an existing container is never taken over.
  OS::Trove::Instance: Unlike in Heat, a database or a user that was added by hand is never dropped. `fixed_ip` needs a newer Trove than Train's.
  OS::Zun::Container: It keeps the label `setpoint_token`. It is deleted first if its successor needs its volume, port or address.
  OS::Zaqar::MistralTrigger: A queue can have only one.
  OS::Zaqar::Queue: It keeps the metadata `setpoint_token`. Without that it counts as somebody else's, until you `forget` and `adopt` it.
  OS::Zaqar::Subscription: Unlike in Heat, an update keeps its trust, and a change to a `trust+` subscriber replaces it.
