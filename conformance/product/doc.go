// Package product uses drover as a newcomer does: it installs it, and runs the commands in the manual.
package product
