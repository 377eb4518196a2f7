package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/slicex"
)

// Findings is what a user should know about the files.
type Findings struct {
	// Hazards are settings that do not do what they seem to.
	Hazards []Finding
	// NotModelled are settings that bear on resilience, and that the layers leave out or only approximate.
	NotModelled []Finding
}

// Finding is a remark about one line.
type Finding struct {
	File string
	Line int
	Text string
	// Rejected is true if the program, or its validation, would refuse the file for it, or would
	// ignore a value that can be tuned. Tuning leaves out, and nothing writes, a change that brings one.
	Rejected bool
}

func (f Finding) String() string { return f.File + ":" + strconv.Itoa(f.Line) + ": " + f.Text }

// Hazardf notes a hazard at a node, or at the nearest one above it that exists.
func (f *Findings) Hazardf(at Node, format string, args ...any) {
	f.Hazards = addFinding(f.Hazards, at.finding(format, args))
}

// Rejectf notes a hazard that no change may bring, although the meaning of the file is clear.
func (f *Findings) Rejectf(at Node, format string, args ...any) {
	finding := at.finding(format, args)
	finding.Rejected = true
	f.Hazards = addFinding(f.Hazards, finding)
}

// NotModelledf notes a setting that the layers leave out.
func (f *Findings) NotModelledf(at Node, format string, args ...any) {
	f.NotModelled = addFinding(f.NotModelled, at.finding(format, args))
}

// maxFindings bounds each list, so that a file of nothing but mistakes is still read quickly.
const maxFindings = 200

func addFinding(all []Finding, finding Finding) []Finding {
	if len(all) > maxFindings || slices.Contains(all, finding) {
		return all
	}
	if len(all) == maxFindings {
		finding.Text += fmt.Sprintf(" (there may be more, since the list ends after %d)", maxFindings)
	}
	return append(all, finding)
}

// FileFindings returns those that concern the files as a whole. The policies of one reading share them.
func (p *Policy) FileFindings() *Findings { return &p.in.Findings }

// AllFindings returns the policy's own and those of its files.
func (p *Policy) AllFindings() Findings { return Merge(&p.in.Findings, &p.Findings) }

// Rejections returns the text of each hazard that no change may bring.
func (p *Policy) Rejections() (texts []string) {
	for _, hazard := range slices.Concat(p.in.Hazards, p.Hazards) {
		if hazard.Rejected {
			texts = append(texts, hazard.Text)
		}
	}
	return texts
}

// Merge returns each finding once, in the order of their lines.
func Merge(all ...*Findings) (merged Findings) {
	for _, findings := range all {
		merged.Hazards = append(merged.Hazards, findings.Hazards...)
		merged.NotModelled = append(merged.NotModelled, findings.NotModelled...)
	}
	return Findings{Hazards: inOrder(merged.Hazards), NotModelled: inOrder(merged.NotModelled)}
}

func inOrder(all []Finding) []Finding {
	slices.SortStableFunc(all, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return slicex.Unique(all)
}
