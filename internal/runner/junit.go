package runner

import (
	"encoding/xml"
	"fmt"
	"io"
)

type (
	junitSuites struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Time     string      `xml:"time,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		Time    string        `xml:"time,attr"`
		Failure *junitFailure `xml:"failure"`
		Skipped *struct{}     `xml:"skipped"`
	}
	junitFailure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// WriteJUnit writes the report as JUnit XML, with a case for each step.
func (r Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: r.Subject(), Tests: len(r.Steps), Failures: r.Count(Failed), Skipped: r.Count(Skipped)}
	total := 0.0
	for _, step := range r.Steps {
		c := junitCase{Name: step.Name, Class: r.Subject(), Time: fmt.Sprintf("%.3f", step.Seconds)}
		switch step.Status {
		case Failed:
			c.Failure = &junitFailure{step.Faults[0].String(), step.Explain()}
		case Skipped:
			c.Skipped = &struct{}{}
		case Passed:
		}
		total += step.Seconds
		suite.Cases = append(suite.Cases, c)
	}
	suite.Time = fmt.Sprintf("%.3f", total)
	text, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
