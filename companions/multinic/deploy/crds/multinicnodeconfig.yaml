apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multinicnodeconfigs.multinic.io
spec:
  group: multinic.io
  names: {kind: MultiNicNodeConfig, plural: multinicnodeconfigs, shortNames: [mnnc]}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Instance, type: string, jsonPath: .spec.instanceId}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: The extra network interfaces of the node that it is named after.
          type: object
          properties:
            spec:
              type: object
              required: [nodeName, interfaces]
              properties:
                nodeName: {type: string, description: The same as metadata.name.}
                instanceId: {type: string, description: The UUID of the Nova server.}
                interfaces:
                  type: array
                  minItems: 1
                  items:
                    description: The agent skips an interface that lacks address, cidr or mtu.
                    type: object
                    required: [macAddress]
                    properties:
                      id: {type: integer, minimum: 0, description: The slot.}
                      name: {type: string, pattern: "^multinic[0-9]+$", description: The name in the guest.}
                      portId: {type: string, description: The UUID of the Neutron port.}
                      macAddress: {type: string, pattern: "^[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){5}$"}
                      address: {type: string, description: The port's fixed IP address.}
                      cidr: {type: string, description: The subnet of that address.}
                      mtu: {type: integer, minimum: 68, maximum: 9000}
            status:
              description: Written only by the workload cluster's controller, which may add fields.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                state: {type: string, enum: [Pending, InProgress, Configured, Failed]}
                observedGeneration: {type: integer, format: int64}
                observedSpecHash: {type: string}
                lastJobName: {type: string}
                conditions:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                interfaceStatuses:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      name: {type: string}
                      interfaceIndex: {type: integer}
                      id: {type: integer}
                      macAddress: {type: string}
                      address: {type: string}
                      cidr: {type: string}
                      mtu: {type: integer}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastUpdated: {type: string}
