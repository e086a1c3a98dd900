package admin

import (
	"fmt"
	"io"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/toolbailiff/bailiff/internal/display"
)

// writeFamily writes a metric in Prometheus's text format, under the name that
// OpenTelemetry's exporter would give it. That exporter is not used because its
// requirements would be forced on every host of this module.
func writeFamily(w io.Writer, family metricdata.Metrics) {
	name := underscored(family.Name)
	head := func(suffix, kind string) {
		name += suffix
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, family.Description, kind)
	}
	points := func(all []metricdata.DataPoint[int64]) {
		for _, point := range all {
			fmt.Fprintf(w, "%s%s %d\n", name, labels(point.Attributes), point.Value)
		}
	}
	switch data := family.Data.(type) {
	case metricdata.Sum[int64]:
		head("_total", "counter")
		points(data.DataPoints)
	case metricdata.Gauge[int64]:
		head("", "gauge")
		points(data.DataPoints)
	case metricdata.Histogram[float64]:
		head("_seconds", "histogram")
		for _, point := range data.DataPoints {
			var upTo uint64
			for i, bound := range point.Bounds {
				upTo += point.BucketCounts[i]
				fmt.Fprintf(w, "%s_bucket%s %d\n", name, labels(point.Attributes, fmt.Sprintf(`le="%g"`, bound)), upTo)
			}
			fmt.Fprintf(w, "%s_bucket%s %d\n", name, labels(point.Attributes, `le="+Inf"`), point.Count)
			fmt.Fprintf(w, "%s_sum%s %g\n%[1]s_count%[2]s %[4]d\n", name, labels(point.Attributes), point.Sum, point.Count)
		}
	}
}

func underscored(name string) string { return strings.ReplaceAll(name, ".", "_") }

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func labels(attributes attribute.Set, more ...string) string {
	var pairs []string
	for _, pair := range attributes.ToSlice() {
		pairs = append(pairs, underscored(string(pair.Key))+`="`+labelEscapes.Replace(display.Line(pair.Value.AsString()))+`"`)
	}
	if pairs = append(pairs, more...); len(pairs) == 0 {
		return ""
	}
	return "{" + strings.Join(pairs, ",") + "}"
}
