"""The names of Heat 27's types, whether or not they are implemented here."""

from setpoint.model.retirement import Successor


def _names(families: dict[str, str]) -> frozenset[str]:
    return frozenset(f"{family}::{name}" for family, names in families.items() for name in names.split())


WORKING = _names(
    {
        "AWS::AutoScaling": "AutoScalingGroup LaunchConfiguration ScalingPolicy",
        "AWS::CloudFormation": "Stack WaitCondition WaitConditionHandle",
        "AWS::CloudWatch": "Alarm",
        "AWS::EC2": """
            EIP EIPAssociation Instance InternetGateway NetworkInterface RouteTable SecurityGroup Subnet
            SubnetRouteTableAssociation VPC VPCGatewayAttachment Volume VolumeAttachment
        """,
        "AWS::ElasticLoadBalancing": "LoadBalancer",
        "AWS::IAM": "AccessKey User",
        "AWS::RDS": "DBInstance",
        "AWS::S3": "Bucket",
        "OS::Aodh": """
            Alarm CompositeAlarm EventAlarm GnocchiAggregationByMetricsAlarm
            GnocchiAggregationByResourcesAlarm GnocchiResourcesAlarm LBMemberHealthAlarm PrometheusAlarm
        """,
        "OS::Barbican": "CertificateContainer GenericContainer Order RSAContainer Secret",
        "OS::Blazar": "Host Lease",
        "OS::Cinder": "EncryptedVolumeType QoSAssociation QoSSpecs Quota Volume VolumeAttachment VolumeType",
        "OS::Designate": "RecordSet Zone",
        "OS::Glance": "WebImage",
        "OS::Heat": """
            AccessPolicy AutoScalingGroup CloudConfig Delay DeployedServer InstanceGroup MultipartMime None
            RandomString ResourceChain ResourceGroup ScalingPolicy SoftwareComponent SoftwareConfig
            SoftwareDeployment SoftwareDeploymentGroup SoftwareDeployments Stack StructuredConfig
            StructuredDeployment StructuredDeploymentGroup StructuredDeployments SwiftSignal
            SwiftSignalHandle TestResource UpdateWaitConditionHandle Value WaitCondition WaitConditionHandle
        """,
        "OS::Ironic": "Port",
        "OS::Keystone": """
            Domain Endpoint Group GroupRoleAssignment Project Region Role Service User UserRoleAssignment
        """,
        "OS::Magnum": "BayModel Cluster ClusterTemplate",
        "OS::Manila": "SecurityService Share ShareNetwork ShareType",
        "OS::Mistral": "CronTrigger ExternalResource Workflow",
        "OS::Neutron": """
            AddressScope ExtraRoute ExtraRouteSet Firewall FirewallPolicy FirewallRule FloatingIP
            FloatingIPAssociation FloatingIPPortForward FlowClassifier IKEPolicy IPsecPolicy
            IPsecSiteConnection L2Gateway L2GatewayConnection MeteringLabel MeteringRule Net NetworkGateway
            Port PortChain PortPair PortPairGroup ProviderNet QoSBandwidthLimitRule QoSDscpMarkingRule
            QoSMinimumBandwidthRule QoSMinimumPacketRateRule QoSPolicy Quota RBACPolicy Router RouterGateway
            RouterInterface SecurityGroup SecurityGroupRule Segment Subnet SubnetPool Trunk VPNService
        """,
        "OS::Neutron::TaaS": "TapFlow TapService",
        "OS::Nova": "Flavor FloatingIP FloatingIPAssociation HostAggregate KeyPair Quota Server ServerGroup",
        "OS::Octavia": """
            AvailabilityZone AvailabilityZoneProfile Flavor FlavorProfile HealthMonitor L7Policy L7Rule
            Listener LoadBalancer Pool PoolMember Quota
        """,
        "OS::Swift": "Container",
        "OS::Trove": "Cluster Instance",
        "OS::Zaqar": "MistralTrigger Queue SignedQueueURL Subscription",
        "OS::Zun": "Container",
    }
)

# Heat keeps these so that old templates still load. They accept anything and make nothing.
RETIRED = _names(
    {
        "OS::Aodh": "CombinationAlarm",
        "OS::Designate": "Domain Record",
        "OS::Glance": "Image",
        "OS::Heat": "HARestarter",
        "OS::Magnum": "Bay",
        "OS::Monasca": "AlarmDefinition Notification",
        "OS::Neutron": "HealthMonitor LoadBalancer Pool PoolMember",
        "OS::Neutron::LBaaS": "HealthMonitor L7Policy L7Rule Listener LoadBalancer Pool PoolMember",
        "OS::Sahara": "Cluster ClusterTemplate DataSource ImageRegistry Job JobBinary NodeGroupTemplate",
        "OS::Senlin": "Cluster Node Policy Profile Receiver",
        "OS::Vitrage": "Template",
    }
)

_LBAAS_V2 = tuple(name for name in sorted(RETIRED) if name.startswith("OS::Neutron::LBaaS::"))
SUCCESSORS = {
    "OS::Aodh::CombinationAlarm": Successor("OS::Aodh::CompositeAlarm", takes_properties=False),
    "OS::Designate::Domain": Successor("OS::Designate::Zone", takes_properties=True),
    "OS::Designate::Record": Successor("OS::Designate::RecordSet", takes_properties=False),
    "OS::Glance::Image": Successor("OS::Glance::WebImage", takes_properties=True),
    "OS::Magnum::Bay": Successor("OS::Magnum::Cluster", takes_properties=False),
    **{
        f"OS::Neutron::{part}": Successor(f"OS::Octavia::{part}", takes_properties=False)
        for part in ("HealthMonitor", "LoadBalancer", "Pool", "PoolMember")
    },
    **{
        name: Successor(
            name.replace("Neutron::LBaaS", "Octavia"), takes_properties=True, mapped_with=_LBAAS_V2
        )
        for name in _LBAAS_V2
    },
}
