// Package engines runs the acceptance cases live, and checks that the two engines agree.
package engines
