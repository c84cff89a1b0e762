terraform {
  required_providers {
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

variable "word" { type = string }

resource "openstack_orchestration_stack_v1" "app" {
  name             = "app"
  template_opts    = { Bin = file("word.yaml") }
  environment_opts = { Bin = "\n" }
  parameters       = { word = var.word }
  tags             = ["a", "b"]
  timeout          = 5
  disable_rollback = true
}

output "stack" {
  value = {
    id     = openstack_orchestration_stack_v1.app.id
    status = openstack_orchestration_stack_v1.app.status
    tags   = openstack_orchestration_stack_v1.app.tags
    said   = one(openstack_orchestration_stack_v1.app.outputs[*].output_value)
  }
}
