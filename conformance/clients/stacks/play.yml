- hosts: localhost
  connection: local
  gather_facts: false
  ignore_errors: true
  module_defaults:
    openstack.cloud.stack:
      name: site
      template: "{{ playbook_dir }}/site.yaml"
      environment: ["{{ playbook_dir }}/site.env.yaml"]
      timeout: 180
  tasks:
    - name: create
      openstack.cloud.stack:
        parameters: {network: "{{ network }}", word: one}
        tags: a,b
      register: it
      failed_when: it is failed or it.stack.status != 'CREATE_COMPLETE' or it.stack.outputs[0].output_value != 'one'

    - name: stack_info
      openstack.cloud.stack_info: {name: site}
      register: it
      failed_when: it is failed or it.stacks | map(attribute='tags') | list != [['a', 'b']]

    - name: update
      openstack.cloud.stack:
        parameters: {network: "{{ network }}", word: two}
      register: it
      failed_when: it is failed or it.stack.status != 'UPDATE_COMPLETE' or it.stack.outputs[0].output_value != 'two'

    - name: update with no change
      openstack.cloud.stack:
        parameters: {network: "{{ network }}", word: two}
      register: it
      failed_when: it is failed or it.stack.status != 'UPDATE_COMPLETE'

    - name: a failed update
      openstack.cloud.stack:
        parameters: {network: "{{ network }}", word: three, fails: true}
      register: it
      failed_when: it is failed or it.stack.status != 'UPDATE_FAILED' or 'resources.last' not in it.stack.status_reason

    - name: delete
      openstack.cloud.stack: {state: absent}
      register: it
      failed_when: it is failed or it is not changed

    - name: delete what is gone
      openstack.cloud.stack: {state: absent}
      register: it
      failed_when: it is failed or it is changed
