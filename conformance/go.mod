module github.com/drover/drover/conformance

go 1.26.0

require github.com/drover/drover v0.0.0

require github.com/failsafe-go/failsafe-go v0.9.8 // indirect

replace github.com/drover/drover => ../
