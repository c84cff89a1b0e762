resources:
  subject:
    type: AWS::S3::Bucket
    properties:
      Tags: [{Key: Team, Value: web}]
      WebsiteConfiguration: {IndexDocument: index.html}
update: {AccessControl: PublicRead, Tags: []}
drift: {service: object-store, method: post, path: "/{subject}", headers: {X-Container-Read: ".r:*"}}
remove: {service: object-store, method: delete, path: "/{subject}"}
counts: {container: [object-store, "", null]}
