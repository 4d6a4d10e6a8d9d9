openapi: 3.1.0
info:
  title: multinic middle API
  version: "1"
  description: >-
    Reads, creates and updates MultiNicNodeConfig objects in workload clusters. It never deletes one,
    never writes a status, and sends no write for a node whose spec, labels and owner already match.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security:
  - bearerToken: []
paths:
  /v1/k8s/multinic/node-configs:
    get:
      operationId: readNodeConfigs
      summary: Read nodes' objects, and the Nodes of the same names
      parameters:
        - $ref: "#/components/parameters/Provider"
        - name: nodeName
          in: query
          description: Repeat it for each node. Without it, all are read.
          schema: {type: array, items: {type: string, maxLength: 63}}
      responses:
        "200":
          description: What exists of those asked for.
          content: {application/json: {schema: {$ref: "#/components/schemas/Workload"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/UnknownProvider"}
        "502":
          description: The workload cluster refused the read.
          content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
        "503":
          description: The workload cluster did not answer. It is worth retrying.
          content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
    post:
      operationId: applyNodeConfigs
      summary: Create or update a batch of nodes
      description: Nodes succeed or fail independently. It is safe to send a batch again.
      parameters: [$ref: "#/components/parameters/Provider"]
      requestBody: {$ref: "#/components/requestBodies/Batch"}
      responses:
        "200": {$ref: "#/components/responses/Report"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/UnknownProvider"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Internal"}
  /v1/k8s/multinic/node-configs/plan:
    post:
      operationId: planNodeConfigs
      summary: Report what a batch would do, without writing
      parameters: [$ref: "#/components/parameters/Provider"]
      requestBody: {$ref: "#/components/requestBodies/Batch"}
      responses:
        "200": {$ref: "#/components/responses/Report"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/UnknownProvider"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Internal"}
  /openapi.yaml:
    get:
      operationId: getOpenApi
      summary: This document
      security: []
      responses:
        "200":
          description: The document.
          content: {application/yaml: {}}
components:
  securitySchemes:
    bearerToken: {type: http, scheme: bearer, description: Each token is bound to a list of providers.}
  parameters:
    Provider:
      name: x-provider-id
      in: header
      required: true
      description: Selects the workload cluster.
      schema: {type: string, minLength: 1}
  requestBodies:
    Batch:
      required: true
      content:
        application/json:
          schema: {type: array, minItems: 1, maxItems: 5000, items: {$ref: "#/components/schemas/Node"}}
  responses:
    Report:
      description: The batch was processed, even if every node failed. Both arrays are in request order.
      content:
        application/json:
          schema:
            type: object
            required: [results, errors]
            properties:
              results: {type: array, items: {$ref: "#/components/schemas/NodeResult"}}
              errors: {type: array, items: {$ref: "#/components/schemas/NodeError"}}
    BadRequest:
      description: >-
        No provider header; for a batch, another content type or not a non-empty JSON array of objects;
        for a read, a faulty parameter.
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
    Unauthenticated:
      description: The token is missing or unknown.
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
    Forbidden:
      description: The token is not bound to this provider.
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
    UnknownProvider:
      description: No provider has this id.
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
    TooLarge:
      description: The body exceeds 4 MiB or 5000 nodes.
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
    Internal:
      description: The batch was interrupted, and may have been applied in part.
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
  schemas:
    Node:
      description: >-
        A node that breaks a rule here fails alone, with VALIDATION_ERROR. Unknown fields are dropped,
        an empty optional string counts as absent, and MACs and UUIDs are stored in lower case.
      type: object
      required: [nodeName, interfaces]
      properties:
        nodeName: {type: string, maxLength: 63, description: "A lower-case DNS name, unique in the batch."}
        instanceId: {type: string, maxLength: 63, description: The Nova server's UUID. It becomes a label.}
        interfaces:
          description: Order is significant. MACs, ids and names are unique within the node.
          type: array
          minItems: 1
          maxItems: 10
          items: {$ref: "#/components/schemas/Interface"}
        claim:
          description: >-
            With a claim, the node fails with CLAIMED_ELSEWHERE if its object has another owner. Without
            one, the spec is written whoever the owner is, and the owner stays.
          type: object
          required: [owner]
          properties:
            owner: {type: string, maxLength: 317, description: Stored in the annotation multinic.io/owner.}
            replaces: {type: string, description: The owner from whom the node may be taken.}
    Workload:
      type: object
      required: [objects]
      properties:
        objects:
          description: The MultiNicNodeConfig objects, by name.
          type: object
          additionalProperties: {$ref: "#/components/schemas/StoredNode"}
        nodes:
          description: The Nodes, by name. Absent if the API's role may not read Nodes.
          type: object
          additionalProperties:
            type: object
            properties:
              systemUUID: {type: string, description: The server on which the Node runs.}
    StoredNode:
      type: object
      required: [spec]
      properties:
        spec: {$ref: "#/components/schemas/Node"}
        labels: {type: object, additionalProperties: {type: string}}
        owner: {type: string}
        resourceVersion: {type: string}
        progress:
          description: From the object's status. It is Pending while that describes an earlier spec.
          type: object
          required: [state]
          properties:
            state: {type: string, enum: [Pending, InProgress, Configured, Failed, Unknown]}
            message: {type: string}
    Interface:
      description: One that lacks address, cidr or mtu is stored with a warning, as the agent skips it.
      type: object
      required: [macAddress]
      properties:
        id: {type: integer, minimum: 0, maximum: 9, description: Defaults to the digit in the name.}
        name: {type: string, pattern: "^multinic[0-9]$"}
        portId: {type: string}
        macAddress: {type: string, pattern: "^[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){5}$"}
        address: {type: string, description: An IP address inside cidr.}
        cidr: {type: string, description: "The subnet, or the address with its prefix length."}
        mtu: {type: integer, minimum: 68, maximum: 9000}
    NodeResult:
      type: object
      required: [nodeName, status, message]
      properties:
        nodeName: {type: string}
        status: {type: string, enum: [created, updated, unchanged]}
        message: {type: string, description: "For people: what changed, and any warnings."}
        resourceVersion: {type: string, description: Absent only from the plan to create an object.}
    NodeError:
      type: object
      required: [nodeName, code, message]
      properties:
        nodeName: {type: string, description: Empty if the entry had none.}
        code:
          description: CONFLICT and CLUSTER_UNAVAILABLE are worth retrying.
          type: string
          enum: [VALIDATION_ERROR, CONFLICT, CLUSTER_UNAVAILABLE, CLUSTER_REJECTED, CLAIMED_ELSEWHERE]
        message: {type: string}
    Refusal:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          enum:
            - BAD_REQUEST
            - UNAUTHENTICATED
            - FORBIDDEN
            - UNKNOWN_PROVIDER
            - TOO_LARGE
            - INTERNAL
            - CLUSTER_UNAVAILABLE
            - CLUSTER_REJECTED
        message: {type: string}
