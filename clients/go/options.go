package trishield

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

const maxMessageBytes = 80 << 20

// Option configures a [Client].
type Option func(*settings) error

type settings struct {
	key, tenant string
	timeout     time.Duration
	retries     int
	tls         *tls.Config
	plaintext   bool
	tracing     trace.TracerProvider
	dial        []grpc.DialOption
}

// WithKey sends an API key with each call. An empty one sends nothing.
func WithKey(key string) Option {
	return func(s *settings) error { s.key = strings.TrimSpace(key); return nil }
}

// WithTenant fills in the tenant of requests that name none.
func WithTenant(tenant string) Option {
	return func(s *settings) error { s.tenant = tenant; return nil }
}

// WithTimeout replaces each method's default deadline. It applies where the context has no deadline of its own.
func WithTimeout(timeout time.Duration) Option {
	return func(s *settings) error { s.timeout = timeout; return nil }
}

// WithRetries says how often a call is sent again, where that is safe. The default is 4.
func WithRetries(retries int) Option {
	return func(s *settings) error { s.retries = retries; return nil }
}

// WithTLS secures the connection. A nil config trusts the system's authorities.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) error {
		if s.tls = config; config == nil {
			s.tls = &tls.Config{}
		}
		return nil
	}
}

// TLSFiles names PEM files. Without CA the system's authorities are trusted; Cert and Key make TLS mutual.
type TLSFiles struct {
	CA, Cert, Key string
	// ServerName is the name that the server's certificate must have, if it is not the target's host.
	ServerName string
}

// WithTLSFiles secures the connection with certificates on disk.
func WithTLSFiles(files TLSFiles) Option {
	return func(s *settings) error {
		s.tls = &tls.Config{ServerName: files.ServerName}
		if files.CA != "" {
			pem, err := os.ReadFile(files.CA)
			if err != nil {
				return err
			}
			if s.tls.RootCAs = x509.NewCertPool(); !s.tls.RootCAs.AppendCertsFromPEM(pem) {
				return fmt.Errorf("%s holds no PEM certificate", files.CA)
			}
		}
		if files.Cert == "" && files.Key == "" {
			return nil
		}
		if files.Cert == "" || files.Key == "" {
			return errors.New("mutual TLS needs both Cert and Key")
		}
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		s.tls.Certificates = []tls.Certificate{pair}
		return err
	}
}

// WithPlaintext allows a target that is not local without TLS, for a service mesh that encrypts the traffic.
func WithPlaintext() Option {
	return func(s *settings) error { s.plaintext = true; return nil }
}

// WithTracerProvider records client spans there, in place of OpenTelemetry's global provider.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(s *settings) error { s.tracing = provider; return nil }
}

// WithDialOptions passes options to gRPC, after the client's own.
func WithDialOptions(options ...grpc.DialOption) Option {
	return func(s *settings) error { s.dial = append(s.dial, options...); return nil }
}

type userTokenKey struct{}

// ContextWithUserToken returns a context whose calls carry the end user's JWT.
// The token goes to TriShield alone, not to other gRPC calls made with the context.
func ContextWithUserToken(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, userTokenKey{}, strings.TrimSpace(token))
}

func configure(target string, options []Option) (settings, error) {
	s := settings{retries: 4, tracing: otel.GetTracerProvider()}
	for _, option := range options {
		if err := option(&s); err != nil {
			return s, fmt.Errorf("trishield: %w", err)
		}
	}
	if scheme, _, _ := strings.Cut(strings.ToLower(target), "://"); scheme == "http" || scheme == "https" {
		return s, errors.New(`trishield: the target is "HOST:PORT" or "unix:PATH", not a URL`)
	}
	security := insecure.NewCredentials()
	if s.tls != nil {
		security = credentials.NewTLS(s.tls)
	} else if !s.plaintext && !isLocal(target) {
		return s, fmt.Errorf("trishield: keys and documents would cross the network to %s unencrypted; "+
			"use WithTLS, or WithPlaintext if a service mesh encrypts them", target)
	}
	// A restarted sidecar is back in seconds; gRPC's own backoff grows to two minutes.
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = firstBackoff, time.Second
	s.dial = append([]grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes), grpc.MaxCallSendMsgSize(maxMessageBytes)),
	}, s.dial...)
	return s, nil
}

func isLocal(target string) bool {
	host, _, _ := net.SplitHostPort(target)
	return strings.HasPrefix(target, "unix:") || host == "localhost" || net.ParseIP(host).IsLoopback()
}
