resources:
  subject:
    type: AWS::CloudWatch::Alarm
    properties:
      MetricName: cpu_util
      Statistic: Average
      ComparisonOperator: GreaterThanThreshold
      Threshold: "50"
      Period: "60"
      EvaluationPeriods: "1"
      Dimensions: [{Name: AutoScalingGroupName, Value: web}]
update: {Statistic: Maximum, Dimensions: [], OKActions: ["http://example.com/ok"]}
sandbox_only: Aodh has threshold alarms only from Ussuri to Wallaby
counts: {alarm: [alarm, /alarms, null]}
