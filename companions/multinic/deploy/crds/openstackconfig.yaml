apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: openstackconfigs.multinic.example.com
spec:
  group: multinic.example.com
  names: {kind: OpenstackConfig, plural: openstackconfigs}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Configured, type: string, jsonPath: .status.configured}
        - {name: Synced, type: date, jsonPath: .status.lastSyncedAt}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: OpenStack servers whose extra ports are declared in one workload cluster.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [credentials]
              x-kubernetes-validations:
                - rule: has(self.vmNames) || has(self.serverSelector)
                  message: one of vmNames and serverSelector is required
                - rule: has(self.subnetIDs) || has(self.subnetID) || has(self.subnetName)
                  message: one of subnetIDs, subnetID and subnetName is required
                - rule: has(self.kubeconfigSecretRef) != has(self.violaTokenSecretRef)
                  message: exactly one of kubeconfigSecretRef and violaTokenSecretRef is required
              properties:
                vmNames:
                  description: The UUIDs of the servers, not their names.
                  type: array
                  minItems: 1
                  maxItems: 1000
                  items: {type: string, maxLength: 255}
                serverSelector:
                  description: Adds the project's servers that meet every condition to those of vmNames.
                  type: object
                  minProperties: 1
                  properties:
                    namePattern:
                      description: A regular expression for the server's whole name, such as worker-[0-9]+.
                      type: string
                      minLength: 1
                      maxLength: 1024
                    metadata:
                      description: Keys that the server's metadata must have, with exactly these values.
                      type: object
                      minProperties: 1
                      additionalProperties: {type: string}
                subnetIDs:
                  description: >-
                    Ports with an address in one of these subnets become interfaces. Never list the
                    subnet of the nodes' primary interface.
                  type: array
                  items: {type: string}
                subnetID: {type: string, description: Used if subnetIDs is empty.}
                subnetName:
                  description: Used if no id is given. Exactly one subnet of the project must have it.
                  type: string
                credentials:
                  type: object
                  required: [projectID, k8sProviderID, secretRef]
                  properties:
                    projectID: {type: string, description: The project of the servers and their ports.}
                    k8sProviderID: {type: string, description: The workload cluster's id in the middle API.}
                    secretRef:
                      description: >-
                        A Secret in this namespace with OS_AUTH_URL, and either OS_USERNAME, OS_PASSWORD
                        and OS_USER_DOMAIN_NAME (default "Default"), or OS_APPLICATION_CREDENTIAL_ID and
                        OS_APPLICATION_CREDENTIAL_SECRET. An optional ca.crt replaces the system's roots.
                      type: object
                      required: [name]
                      properties:
                        name: {type: string}
                kubeconfigSecretRef:
                  description: >-
                    Selects direct mode. A Secret in this namespace with the workload cluster's
                    kubeconfig, which must name no file and no program.
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    key: {type: string, description: Defaults to "kubeconfig".}
                violaTokenSecretRef:
                  description: >-
                    Selects the middle API. A Secret in this namespace with the bearer token. An optional
                    ca.crt replaces the system's roots.
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    key: {type: string, description: Defaults to "token".}
                settings:
                  description: Durations look like 1m30s, and lie between 100ms and 24h.
                  type: object
                  properties:
                    violaEndpoint:
                      description: The middle API's base URL. Defaults to the operator's VIOLA_ENDPOINT.
                      type: string
                    openstackEndpointInterface:
                      description: Defaults to public.
                      type: string
                      enum: [public, internal, admin]
                    openstackEndpointRegion: {type: string, description: Defaults to the first by name.}
                    openstackNeutronEndpoint: {type: string, description: Overrides the catalog.}
                    openstackNovaEndpoint:
                      description: Overrides the catalog. It includes the version, such as /v2.1.
                      type: string
                    openstackTimeout: {type: string, description: For each request. Defaults to 30s.}
                    openstackInsecureTLS: {type: boolean, description: Accepts any certificate.}
                    openstackNodeNameMetadataKey:
                      description: The server metadata key with the node's name. Else the server's name is used.
                      type: string
                    openstackPortAllowedStatuses:
                      description: >-
                        Defaults to ACTIVE and DOWN. "*" allows all. A port that its node has already
                        is also kept while it is in BUILD.
                      type: array
                      items: {type: string}
                    pollFastInterval: {type: string, description: Between polls after a change. Defaults to 20s.}
                    pollFastWindow: {type: string, description: How long polls stay fast. Defaults to 3m.}
                    pollSlowInterval: {type: string, description: Between polls otherwise. Defaults to 2m.}
                    pollErrorInterval: {type: string, description: The longest wait after an error. Defaults to 30s.}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  description: Ready and Degraded.
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                lastSyncedAt:
                  description: The last pass that had a result for every node.
                  type: string
                  format: date-time
                lastError: {type: string, description: Absent while the config is ready.}
                configured: {type: string, description: How many of the nodes have their interfaces set up.}
                nodes:
                  type: array
                  items:
                    type: object
                    properties:
                      instanceId: {type: string}
                      nodeName: {type: string}
                      result:
                        type: string
                        enum: [pending, created, updated, unchanged, skipped, stale, failed]
                      code:
                        type: string
                        enum:
                          - VALIDATION_ERROR
                          - CONFLICT
                          - CLUSTER_UNAVAILABLE
                          - CLUSTER_REJECTED
                          - SERVER_NOT_FOUND
                          - SERVER_UNREADABLE
                          - DUPLICATE_NODE_NAME
                          - CLAIMED_ELSEWHERE
                          - NO_FREE_SLOT
                      message: {type: string}
                      state:
                        description: What the workload cluster made of the node's spec.
                        type: string
                        enum: [Pending, InProgress, Configured, Failed, NodeMissing, NodeMismatch, Unknown]
                      stateMessage: {type: string}
                      slots:
                        description: Which port is which interface. Slot 3 is multinic3.
                        type: array
                        items:
                          type: object
                          properties:
                            id: {type: integer, minimum: 0, maximum: 9}
                            portId: {type: string}
                            macAddress: {type: string}
