package speed

import (
	"os/exec"
	"strings"
	"testing"
	"time"
)

// servedRoute is a request to one upstream of routesScenario. In its body, TURNS is a conversation and TEXTS a list of texts.
type servedRoute struct{ name, upstream, path, body string }

const (
	weatherSchema = `{"type":"object","additionalProperties":false,"required":["city","unit","days"],"properties":{` +
		`"city":{"type":"string","description":"The name of the city"},"unit":{"enum":["celsius","fahrenheit"]},` +
		`"days":{"type":"array","items":{"$ref":"#/$defs/day"}}},"$defs":{"day":{"type":"object","required":["date","code","high"],"properties":{` +
		`"date":{"type":"string","format":"date"},"code":{"type":"string","pattern":"^[A-Z]{2}[0-9]{2}$"},"high":{"type":"number","minimum":-60}}}}}`
	asJSON    = `,"response_format":{"type":"json_schema","json_schema":{"name":"weather","schema":` + weatherSchema + `}}`
	withTools = `,"tools":[{"type":"function","function":{"name":"weather","parameters":` + weatherSchema + `}}]`
	streaming = `,"stream":true`
	chatBody  = `"model":"m","messages":[TURNS]`
)

// The mock does not write Gemini's or Bedrock's responses, but reads their requests in a proxy.
var servedRoutes = []servedRoute{
	{"chat", "openai", route, chatBody},
	{"chat streamed", "openai", route, chatBody + streaming},
	{"responses", "openai", "/v1/responses", `"model":"m","input":[TURNS]`},
	{"responses streamed", "openai", "/v1/responses", `"model":"m","input":[TURNS]` + streaming},
	{"messages", "anthropic", "/v1/messages", chatBody},
	{"messages streamed", "anthropic", "/v1/messages", chatBody + streaming},
	{"embeddings", "openai", "/v1/embeddings", `"model":"m","encoding_format":"base64","input":[TEXTS]`},
	{"embeddings as numbers", "openai", "/v1/embeddings", `"model":"m","input":[TEXTS]`},
	{"schema", "openai", route, chatBody + asJSON},
	{"schema streamed", "openai", route, chatBody + asJSON + streaming},
	{"tools", "openai", route, chatBody + withTools},
	{"proxy chat", "proxy", route, chatBody},
	{"proxy tools", "proxy", route, chatBody + withTools},
	{"proxy gemini", "proxy", "/v1beta/models/m:generateContent", `"contents":[TURNS]`},
	{"proxy bedrock", "proxy", "/model/m/converse", `"messages":[TURNS]`},
}

// sized returns the body with about 4 KB of text, times a factor.
func (r servedRoute) sized(factor int) string {
	list := func(item string, count int) string { return strings.Repeat(item+",", count-1) + item }
	const sentence = "The quick brown fox jumps over the lazy dog, twice. "
	turns := list(`{"role":"user","content":"`+strings.Repeat(sentence, 8)+`"}`, 10*factor)
	texts := list(`"`+strings.Repeat(sentence, 40)+`"`, 2*factor)
	return "{" + strings.NewReplacer("TURNS", turns, "TEXTS", texts).Replace(r.body) + "}"
}

// BenchmarkRoutes is each route of "drover mock" under wrk, with a body of a usual size and of ten times that.
// growth is how many times as long the larger takes, and cost is the time of the usual one against that of chat.
func BenchmarkRoutes(b *testing.B) {
	drover := build(b, droverPackage)
	mock := func(keys string) string {
		return serve(b, exec.Command(drover, "mock", write(b, "scenario.yaml", "upstreams: {primary: {"+keys+"}}")))
	}
	addresses := map[string]string{
		"openai": mock(""), "anthropic": mock("api: anthropic"), "proxy": mock("proxy: 'http://" + mock("api: plain") + "'"),
	}
	for _, r := range servedRoutes {
		b.Run(r.name, func(b *testing.B) {
			var usual, tenfold, chat best
			for b.Loop() {
				usual.add(wrkPost(b, addresses[r.upstream]+r.path, r.sized(1), time.Second))
				tenfold.add(wrkPost(b, addresses[r.upstream]+r.path, r.sized(10), time.Second))
				chat.add(wrkPost(b, addresses["openai"]+route, servedRoutes[0].sized(1), time.Second))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(usual), "requests/s")
			b.ReportMetric(float64(usual/tenfold), "growth")
			b.ReportMetric(float64(chat/usual), "cost")
		})
	}
}
