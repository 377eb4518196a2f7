// Package litellm runs the Router of LiteLLM 1.82.6 and drover's reading of the same file against the same faults.
package litellm
