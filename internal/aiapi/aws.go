package aiapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Bedrock's APIs. Its streams are binary, and so are judged by their headers alone.
var (
	bedrockConverse       = API{promptKey: "messages", event: anyEvent, usage: converseUsage}.at("", "/model/", "/converse")
	bedrockConverseStream = bedrockConverse.at("", "/model/", "/converse-stream").streamed()
	bedrockInvoke         = Unknown.at("", "/model/", "/invoke")
	bedrockInvokeStream   = Unknown.at("", "/model/", "/invoke-with-response-stream").streamed()
	bedrockTokens         = messagesTokens.at("", "/model/", "/count-tokens")
)

func converseUsage(text []byte) Usage {
	usage := gjson.GetBytes(text, "usage")
	return Usage{Input: sum(usage, "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"), Output: sum(usage, "outputTokens")}
}

// IsSigned reports whether a request has an AWS signature, which covers its path and its body.
func IsSigned(header http.Header) bool {
	return strings.HasPrefix(header.Get("Authorization"), "AWS4-")
}

// awsRetryableCodes are the throttling and transient codes of botocore's standard retry mode.
var awsRetryableCodes = []string{
	"BandwidthLimitExceeded", "EC2ThrottledException", "LimitExceededException", "PriorRequestNotComplete",
	"ProvisionedThroughputExceededException", "RequestLimitExceeded", "RequestThrottled", "RequestThrottledException",
	"RequestTimeout", "RequestTimeoutException", "SlowDown", "ThrottledException", "Throttling", "ThrottlingException",
	"TooManyRequestsException", "TransactionInProgressException",
}

// IsAWSRetryable reports whether the AWS SDKs retry an error with this code, whatever its status.
func IsAWSRetryable(code string) bool { return code != "" && slices.Contains(awsRetryableCodes, code) }

// ErrorCode returns the code of a failing response, from wherever its API keeps it, or "".
func ErrorCode(header http.Header, body []byte) string {
	code := header.Get("X-Amzn-Errortype")
	for _, path := range []string{"error.code", "error.details.error_code", "__type", "code"} {
		if code == "" {
			code = gjson.GetBytes(body, path).Str
		}
	}
	// AWS may put a namespace before the code, and a URL after it.
	code, _, _ = strings.Cut(code, ":")
	return code[strings.LastIndexByte(code, '#')+1:]
}
