package resilience4j

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

var everything = policies.Matches{policies.AnyFailure}

// Lists of failures, as an assumption writes them.
const (
	clientErrors = "4xx,quota"
	statuses     = clientErrors + ",5xx"
	refusals     = "breaker_open,limited,bulkhead_full"
	noFailure    = "none"
	// readTimeout stands for a timeout of the HTTP client. Under a time limiter every timeout is taken to be the limiter's.
	readTimeout = "read_timeout"
)

// thrownFor has the failures that each well-known exception stands for, with those of its subclasses, by its simple name.
var thrownFor = map[string]string{
	"Throwable": "any", "Exception": "any", "RuntimeException": statuses + ",network," + refusals + "," + readTimeout,
	"TimeoutException": "timeout", "CallNotPermittedException": "breaker_open", "RequestNotPermitted": "limited", "BulkheadFullException": "bulkhead_full",

	"IOException": "network," + readTimeout, "SocketException": "network", "ConnectException": "connect", "PrematureCloseException": "network",
	"SocketTimeoutException": readTimeout, "HttpTimeoutException": readTimeout, "ReadTimeoutException": readTimeout,

	"RestClientException": statuses + ",network," + readTimeout, "RestClientResponseException": statuses, "HttpStatusCodeException": statuses,
	"HttpServerErrorException": "5xx", "HttpClientErrorException": clientErrors, "ResourceAccessException": "network," + readTimeout,

	"WebClientException": statuses + ",network," + readTimeout, "WebClientResponseException": statuses, "WebClientRequestException": "network," + readTimeout,

	"FeignException": statuses + ",network," + readTimeout, "FeignServerException": "5xx", "FeignClientException": clientErrors,
	"RetryableException": "network," + readTimeout,
}

// libraries are the packages of those exceptions. Spring's and Feign's clients wrap every exception of the JDK's network classes.
var (
	wrappingLibraries = []string{"org.springframework.web.client.", "org.springframework.web.reactive.function.client.", "feign."}
	libraries         = []string{"java.", "javax.", "jakarta.", "io.netty.", "reactor.", "io.github.resilience4j.", "org.springframework.", "feign."}
)

func isIn(class string, packages []string) bool {
	return slices.ContainsFunc(packages, func(prefix string) bool { return strings.HasPrefix(class, prefix) })
}

var className = regexp.MustCompile(`^[\pL_][\pL\d_]*([.$][\pL_][\pL\d_]*)+$`)

func simpleName(class string) string { return class[strings.LastIndexAny(class, ".$")+1:] }

// statusNamed returns the status of a nested class such as HttpServerErrorException$BadGateway, or "".
func statusNamed(name string) string {
	for status := http.StatusBadRequest; status <= http.StatusNetworkAuthenticationRequired; status++ {
		if text := http.StatusText(status); text != "" && strings.ReplaceAll(text, " ", "") == name {
			if status == http.StatusTooManyRequests {
				return "429,quota"
			}
			return policies.Outcome(status).String()
		}
	}
	return ""
}

// usualFailures returns what a class is taken to stand for. own is the answer for one of the application's.
func (b *builder) usualFailures(class string, at config.Node, own string) string {
	if !isIn(class, libraries) {
		return own
	}
	name := simpleName(class)
	failures, known := thrownFor[name]
	if !known {
		failures = statusNamed(name)
	}
	wrapped := slices.ContainsFunc(b.inChains, func(other string) bool { return isIn(other, wrappingLibraries) })
	if wrapped && isIn(class, []string{"java.io.", "java.net."}) && known {
		failures = ""
		if !slices.ContainsFunc(b.inChains, coversNetwork) {
			b.policy.Hazardf(at, "Spring's and Feign's clients wrap %s, so it matches no failed connection; list the wrapper, such as ResourceAccessException", name)
		}
	}
	timeout := "timeout"
	if b.applied[timeLimiterModule] != "" {
		timeout = ""
	}
	failures = strings.Trim(strings.Replace(failures, readTimeout, timeout, 1), ",")
	if failures == "" {
		return noFailure
	}
	return failures
}

func coversNetwork(class string) bool {
	return isIn(class, wrappingLibraries) && strings.Contains(thrownFor[simpleName(class)], "network")
}

// selected returns the failures that a list of exceptions and a predicate select between them, and whether either is written.
// own is what a class of the application's is taken to stand for.
func (b *builder) selected(list, predicate value, own string) (all policies.Matches, written bool) {
	all = policies.Matches{}
	for _, v := range []value{list, predicate} {
		for _, class := range v.items {
			if !className.MatchString(class) {
				v.Failf("expected the full names of classes, as in java.io.IOException")
				continue
			}
			written = true
			name := config.Quote(simpleName(class))
			usual, seen := b.classes[name]
			if !seen {
				usual = b.usualFailures(class, v.Node, own)
				b.classes[name] = usual
			}
			for word := range strings.SplitSeq(b.policy.Assume(name, usual, "the failures that this class stands for"), ",") {
				var match policies.Match
				word = strings.TrimSpace(word)
				if word == noFailure {
					continue
				}
				if err := match.UnmarshalText([]byte(word)); err != nil {
					b.policy.FailAssumption(name, "%v", err)
				}
				all = append(all, match)
			}
		}
	}
	return slicex.Unique(all), written
}

// counted returns the failures that a retry or a breaker acts on. With nothing written, that is every one.
func (b *builder) counted(list, predicate value) policies.Matches {
	matches, written := b.selected(list, predicate, "5xx,network,timeout")
	if !written {
		return everything
	}
	if b.applied[timeLimiterModule] != "" && !matches.Has(policies.Result{Outcome: policies.TimedOut}) {
		b.policy.Hazardf(list.Or(predicate.Node), "%s leaves out the time limiter's timeouts; add java.util.concurrent.TimeoutException", config.Quote(list.Or(predicate.Node).Key()))
	}
	return matches
}

func (b *builder) ignored(list, predicate value) policies.Matches {
	matches, _ := b.selected(list, predicate, noFailure)
	return matches
}
