package policies_test

import (
	"fmt"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/drover/drover/policies"
)

// SecondChance is a layer that tries a failed call once more, after a pause.
type SecondChance struct {
	Pause policies.Duration `json:"pause"`
}

func (*SecondChance) Kind() string { return "second_chance" }

func (s *SecondChance) Build(site *policies.Site) policies.Handler {
	next := site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		result := next.Do(call)
		if result.Committed || !policies.Transient().Has(result) {
			return result
		}
		// Waiting through the call heeds its deadline, and works in virtual time too.
		if call.Sleep(s.Pause.Std()) != policies.WaitElapsed {
			return result
		}
		return next.Do(call)
	})
}

// A kind may be registered only once.
var registerSecondChance = sync.OnceFunc(func() {
	policies.Register(func() policies.Layer { return &SecondChance{Pause: policies.Duration(time.Second)} })
})

func ExampleRegister() {
	server := flakyServer(1)
	defer server.Close()

	registerSecondChance()
	policy, err := policies.Parse("policy.yaml", []byte("[timeout: 30s, second_chance: {pause: 5ms}]"))
	if err != nil {
		log.Panic(err)
	}
	transport, err := policies.NewTransport(policy, policies.TransportConfig{})
	if err != nil {
		log.Panic(err)
	}

	response, err := (&http.Client{Transport: transport}).Get(server.URL)
	if err != nil {
		log.Panic(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Status)
	// Output: 200 OK
}
