package reports

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/document"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

// writeJUnit writes a suite for each scenario and a test case for each expectation.
// A run that was invalid or cut short adds a case in error, so that it cannot look green.
func writeJUnit(w io.Writer, results *Results) error {
	suites := junitSuites{Name: "drover"}
	for i := range results.Scenarios {
		s := &results.Scenarios[i]
		suites.addSuite(s.Name+" ("+s.Engine+")", junitCases(s))
	}
	for _, skipped := range results.Skipped {
		suites.addSuite(skipped.Name, []junitCase{{Name: "the scenario runs", Skipped: &junitMessage{Message: skipped.Reason}}})
	}
	if warning := strings.Join(wording.ResultsWarnings(results), " "); results.Partial {
		suites.addSuite("drover", []junitCase{{Name: "every run is there", Error: &junitMessage{Message: warning}}})
	} else if results.Shard != nil {
		suites.addSuite("drover", []junitCase{{Name: "every run is there", Skipped: &junitMessage{Message: warning}}})
	} else if results.Outcome() == document.NothingJudged {
		suites.addSuite("drover", []junitCase{{Name: "an expectation is judged", Skipped: &junitMessage{Message: wording.Conclusion(results)}}})
	}
	data, err := xml.MarshalIndent(suites, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}

func junitCases(s *Scenario) []junitCase {
	var cases []junitCase
	sound := s.Valid && !s.Partial
	if !sound {
		cases = append(cases, junitCase{
			Name: "the run is valid and whole", Error: &junitMessage{Message: strings.Join(wording.ScenarioWarnings(s), " "), Details: s.Command},
		})
	}
	for _, e := range s.Expectations {
		c := junitCase{Name: e.Policy + ": " + e.Text}
		switch {
		case e.Status == document.Failed:
			c.Failure = &junitMessage{Message: e.Measured(), Details: text.Join("\n", wording.ExpectationReport(s, e), s.Command)}
		case e.Status == document.NotJudged:
			c.Skipped = &junitMessage{Message: e.Measured()}
		case !sound:
			c.Skipped = &junitMessage{Message: e.Measured() + ", but the run was invalid or cut short"}
		default:
			c.Output = e.Measured()
		}
		cases = append(cases, c)
	}
	// Some CI servers reject a report with no test case.
	if len(cases) == 0 {
		cases = append(cases, junitCase{Name: "the run is valid and whole"})
	}
	return cases
}

func (d *junitSuites) addSuite(name string, cases []junitCase) {
	suite := junitSuite{Name: name, Cases: cases}
	for i := range cases {
		cases[i].Class = name
		suite.count(cases[i])
		d.count(cases[i])
	}
	d.Suites = append(d.Suites, suite)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}
