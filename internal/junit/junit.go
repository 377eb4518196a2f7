// Package junit writes the XML test reports that CI servers read.
package junit

import (
	"encoding/xml"
	"io"
)

type counts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

// Report is suites of test cases.
type Report struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	counts
	Suites []suite `xml:"testsuite"`
}

type suite struct {
	Name string `xml:"name,attr"`
	counts
	Cases []Case `xml:"testcase"`
}

// Case is one test, which passed unless it has a failure, an error or a reason to be skipped.
type Case struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Failure *Message `xml:"failure"`
	Error   *Message `xml:"error"`
	Skipped *Message `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

// Message says what went wrong in a line, and then at length.
type Message struct {
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

// AddSuite appends a suite.
func (d *Report) AddSuite(name string, cases []Case) {
	added := suite{Name: name, Cases: cases}
	for i := range cases {
		cases[i].Class = name
		added.count(cases[i])
		d.count(cases[i])
	}
	d.Suites = append(d.Suites, added)
}

func (n *counts) count(c Case) {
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

// Write writes the whole report.
func (d *Report) Write(w io.Writer) error {
	data, err := xml.MarshalIndent(d, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}
