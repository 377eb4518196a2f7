version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    # The direction of imports, as docs/architecture.md gives it. A package in a list stands for those under it too.
    depguard:
      rules:
        # What ships in a user's service imports nothing of the harness.
        library:
          files:
            - "**/policies/*.go"
            - "**/internal/{aiapi,hints,sse,httpjudge,httpattempt,httproute,ratelimit,review,layerpath,conf,units,draw,slicex,escape}/*.go"
            - "!$test"
            - "!**/conformance/**"
          deny:
            - pkg: github.com/drover/drover/mockupstream
            - pkg: github.com/drover/drover/loadgen
            - pkg: github.com/drover/drover/scenarios
            - pkg: github.com/drover/drover/reports
            - pkg: github.com/drover/drover/runner
            - pkg: github.com/drover/drover/internal/config
            - pkg: github.com/drover/drover/internal/spec
            - pkg: github.com/drover/drover/internal/system
            - pkg: github.com/drover/drover/internal/recorder
            - pkg: github.com/drover/drover/internal/harness
        # The simulator and all that it runs need no vegeta and no HTTP server.
        simulator:
          files:
            - "**/mockupstream/*.go"
            - "**/loadgen/*.go"
            - "**/loadgen/sim/*.go"
            - "**/scenarios/*.go"
            - "**/internal/{recorder,expect,spec,steps,system,targets,replay,override}/*.go"
            - "**/internal/config/**"
            - "!$test"
            - "!**/conformance/**"
          deny:
            - pkg: github.com/tsenart/vegeta
            - pkg: github.com/gorilla/mux
            - pkg: github.com/drover/drover/mockupstream/server
            - pkg: github.com/drover/drover/loadgen/live
            - pkg: github.com/drover/drover/internal/listen
            - pkg: github.com/drover/drover/internal/rawlog
            - pkg: github.com/drover/drover/internal/wording
            - pkg: github.com/drover/drover/internal/harness
        # An engine makes one run, and knows nothing of what is done with it.
        engines:
          files:
            - "**/loadgen/**"
            - "**/mockupstream/**"
            - "**/internal/{calls,listen,forward}/*.go"
            - "!$test"
            - "!**/conformance/**"
          deny:
            - pkg: github.com/drover/drover/runner
            - pkg: github.com/drover/drover/internal/harness
            - pkg: github.com/drover/drover/internal/mockrun
            - pkg: github.com/drover/drover/internal/wording
            - pkg: github.com/drover/drover/reports/document
        # A report is made from the results alone.
        reports:
          files:
            - "**/reports/**"
            - "**/internal/{compare,wording,blocks,charts}/*.go"
            - "!$test"
            - "!**/conformance/**"
          deny:
            - pkg: github.com/drover/drover/mockupstream
            - pkg: github.com/drover/drover/loadgen
            - pkg: github.com/drover/drover/scenarios
            - pkg: github.com/drover/drover/runner
            - pkg: github.com/drover/drover/internal/spec
            - pkg: github.com/drover/drover/internal/harness
        # Runs know nothing of the searches that are built on them.
        harness:
          files:
            - "**/runner/**"
            - "**/internal/{harness,mockrun,simruns}/*.go"
            - "!$test"
            - "!**/conformance/**"
          deny:
            - pkg: github.com/drover/drover/internal/tuning
            - pkg: github.com/drover/drover/internal/margins
    errcheck:
      # Failures that nothing can be done about: closing what was only read, and writing to a terminal.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*io.PipeWriter).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - (*os.File).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
formatters:
  enable: [gofmt]
