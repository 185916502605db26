from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.loopback import Loopback


def attributes(holder):
    return {one.key: getattr(one.value, one.value.WhichOneof("value")) for one in holder.attributes}


class Collector(Loopback):
    """Receives OTLP over HTTP. `points` has each metric's latest points, and `received` every byte."""

    def __init__(self):
        self.spans, self.points, self.resources, self.received = [], {}, [], b""

    def environment(self):
        return {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url}

    def handle(self, path, body):
        self.received += body
        if path == "/v1/traces":
            for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
                self.resources.append(attributes(batch.resource))
                self.spans += [span for scope in batch.scope_spans for span in scope.spans]
        if path == "/v1/metrics":
            for batch in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                for metric in (metric for scope in batch.scope_metrics for metric in scope.metrics):
                    self.points[metric.name] = getattr(metric, metric.WhichOneof("data")).data_points
        return 200, b""

    def values(self, metric, label):
        """The metric's total for each value of one label."""
        totals = {}
        for point in self.points[metric]:
            name = attributes(point)[label]
            totals[name] = totals.get(name, 0) + getattr(point, point.WhichOneof("value"))
        return totals

    def trace(self, trace_id):
        """The spans of a trace, if they form one tree."""
        spans = [span for span in self.spans if span.trace_id.hex() == trace_id]
        known = {span.span_id for span in spans}
        assert sum(span.parent_span_id not in known for span in spans) == 1
        return spans
