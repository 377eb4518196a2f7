package mockrun

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/scenarios"
)

// standInKey is for SDKs that will not start without a key.
const standInKey = "drover-mock-key"

// Environ returns an environment, as os.Environ gives it, changed to send the official SDKs to the
// mock. Their keys are replaced, so a real one is neither needed nor sent, unless a proxy's real service needs it.
func (m *Mock) Environ(environ []string) []string {
	return Environ(m.scenario, m.ports.Addresses(), environ)
}

// Environ is [Mock.Environ] for a scenario's upstreams at the given hosts and ports.
func Environ(scenario *scenarios.Scenario, addresses, environ []string) []string {
	upstreams := listUpstreams(scenario, addresses)
	openAI, anthropic := providerOf(scenario, upstreams, mockupstream.OpenAI), providerOf(scenario, upstreams, mockupstream.Anthropic)
	given := environ
	unproxied := []string{"127.0.0.1", "localhost"}
	usesAzure := false
	environ = slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		if strings.EqualFold(name, "NO_PROXY") && value != "" {
			unproxied = append(unproxied, value)
		}
		usesAzure = usesAzure || name == "AZURE_OPENAI_ENDPOINT" || name == "AZURE_OPENAI_API_KEY"
		return name == "ANTHROPIC_AUTH_TOKEN" && !anthropic.keepsKeys || (name == "OPENAI_ADMIN_KEY" || name == "AZURE_OPENAI_AD_TOKEN") && !openAI.keepsKeys
	})
	// Python's module-level client will not start with both providers' variables, so Azure's are only replaced.
	if usesAzure {
		environ = append(environ, "AZURE_OPENAI_ENDPOINT="+openAI.url)
		environ = append(environ, openAI.keyVariable(given, "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")...)
	}
	environ = slices.Concat(environ, openAI.keyVariable(given, "OPENAI_API_KEY"), anthropic.keyVariable(given, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
	noProxy := strings.Join(slices.Compact(unproxied), ",")
	if slices.Contains(unproxied, "*") {
		noProxy = "*" // it means every host only when it stands alone
	}
	// Of two variables with one name, os/exec keeps the later.
	return append(environ,
		"DROVER_URL="+upstreams[0].URL, "NO_PROXY="+noProxy, "no_proxy="+noProxy,
		"OPENAI_BASE_URL="+openAI.url+"/v1", "OPENAI_API_BASE="+openAI.url+"/v1", "ANTHROPIC_BASE_URL="+anthropic.url,
	)
}

// provider is the upstream that one provider's SDKs are sent to.
type provider struct {
	url, key string
	// keepsKeys is true if the upstream forwards to a real service of this provider's API, and states no key of its own.
	keepsKeys bool
}

// providerOf returns the first upstream with an API. If there is none it
// is the default upstream, so that an SDK never falls back on the real API.
func providerOf(scenario *scenarios.Scenario, upstreams []Upstream, api mockupstream.API) provider {
	chosen := upstreams[max(0, slices.IndexFunc(upstreams, func(u Upstream) bool { return u.API.Provider() == api }))]
	config := scenario.Upstreams.Find(chosen.Name)
	return provider{
		url: chosen.URL, key: cmp.Or(string(config.APIKey), standInKey),
		keepsKeys: config.IsProxy() && config.APIKey == "" && config.API.Provider() == api,
	}
}

// keyVariable sets the first of the names to the upstream's key, unless the user's own credential under any of them is to be kept.
func (p provider) keyVariable(environ []string, names ...string) []string {
	hasOwn := slices.ContainsFunc(environ, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return value != "" && slices.Contains(names, name)
	})
	if p.keepsKeys && hasOwn {
		return nil
	}
	return []string{names[0] + "=" + p.key}
}
