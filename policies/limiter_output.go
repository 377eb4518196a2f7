package policies

const (
	// answersInMean is about how many of the latest answers the estimate of their length follows.
	answersInMean = 50
	// firstGuess is the length that an answer is taken to have until some have been seen.
	firstGuess = 1000
)

// outputEstimate is the likely length of an answer to a request that states no max_tokens.
// A limiter reserves that much when the request's turn comes, and settles the difference when it ends.
type outputEstimate struct {
	mean    float64
	answers int64
	// unseen counts the requests in flight that went before there were enough answers for a mean.
	unseen int64
}

// length counts each unseen answer at the first guess. The shortest answers
// come first, and their mean alone would let a flood of requests through.
func (e *outputEstimate) length() float64 {
	if e.answers == 0 {
		return firstGuess
	}
	return (e.mean*float64(e.answers) + max(e.mean, firstGuess)*float64(e.unseen)) / float64(e.answers+e.unseen)
}

// addTo returns need with its output estimated, and with unknown kept only if it counts as unseen.
// most is the size of the limit, which no estimate may take a request past, or it could never be admitted.
func (e *outputEstimate) addTo(need demand, most int64) demand {
	if need.unknown > 0 {
		estimated := float64(need.tokens) + float64(need.unknown)*e.length()
		need.tokens = max(need.tokens, int64(min(estimated+0.5, float64(need.requests)*float64(most))))
	}
	if e.answers == answersInMean {
		need.unknown = 0
	}
	return need
}

func (e *outputEstimate) add(length int64) {
	e.answers = min(e.answers+1, answersInMean)
	e.mean += (float64(length) - e.mean) / float64(e.answers)
}
