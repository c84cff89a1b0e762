"""Small resources from which tests build templates."""


def ref(name):
    return {"get_resource": name}


def resource(kind, **properties):
    return {"type": kind, "properties": properties}


def network():
    subnet = resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24")
    return {"net": resource("OS::Neutron::Net"), "subnet": subnet}


def port(**properties):
    return resource("OS::Neutron::Port", **{"network": ref("net")} | properties)


def server(**properties):
    usual = {
        "image": "cirros",
        "flavor": "m1.tiny",
        "user_data_format": "RAW",
        "networks": [{"network": "private"}],
    }
    return resource("OS::Nova::Server", **usual | properties)


def volume(**properties):
    return resource("OS::Cinder::Volume", **{"size": 1} | properties)


def value(content):
    return resource("OS::Heat::Value", value=content)


def group(count, member, **properties):
    return resource("OS::Heat::ResourceGroup", count=count, resource_def=member, **properties)
