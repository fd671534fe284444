package trishield.client;

import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.OpenTelemetry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Configures a {@link TriShieldClient}. */
public final class ClientBuilder {
  private static final int MAX_MESSAGE_BYTES = 80 << 20;
  private static final Pattern LOCAL =
      Pattern.compile("unix:.*|(localhost|127(\\.\\d{1,3}){3}|\\[::1]):\\d+");
  private static final Pattern URL = Pattern.compile("(?i)https?://.*");

  private final String target;
  private String key = "";
  private String tenant = "";
  private Duration timeout;
  private int retries = 4;
  private Tls tls;
  private boolean plaintext;
  private Supplier<OpenTelemetry> telemetry = GlobalOpenTelemetry::getOrNoop;

  ClientBuilder(String target) {
    this.target = Objects.requireNonNull(target, "target");
  }

  /** Sends an API key with each call. A null or empty one sends nothing. */
  public ClientBuilder key(String key) {
    this.key = Caller.headerValue("the key", key);
    return this;
  }

  /** Fills in the tenant of requests that name none. */
  public ClientBuilder tenant(String tenant) {
    this.tenant = Objects.requireNonNull(tenant, "tenant");
    return this;
  }

  /** Replaces each method's default deadline. It covers a call's retries too. */
  public ClientBuilder timeout(Duration timeout) {
    this.timeout = timeout;
    return this;
  }

  /** How often a call is sent again, where that is safe. The default is 4. */
  public ClientBuilder retries(int retries) {
    this.retries = retries;
    return this;
  }

  /** Secures the connection. */
  public ClientBuilder tls(Tls tls) {
    this.tls = tls;
    return this;
  }

  /** Allows a target that is not local without TLS, for a service mesh that encrypts traffic. */
  public ClientBuilder allowPlaintext() {
    plaintext = true;
    return this;
  }

  /** Records client spans there, in place of the global instance. */
  public ClientBuilder openTelemetry(OpenTelemetry openTelemetry) {
    telemetry = () -> openTelemetry;
    return this;
  }

  /** Returns the client, which connects on its first call. */
  public TriShieldClient build() {
    if (URL.matcher(target).matches()) {
      throw new IllegalArgumentException("the target is \"HOST:PORT\" or \"unix:PATH\", not a URL");
    }
    if (tls == null && !plaintext && !LOCAL.matcher(target).matches()) {
      throw new IllegalArgumentException(
          "keys and documents would cross the network to "
              + target
              + " unencrypted; use tls, or allowPlaintext if a service mesh encrypts them");
    }
    return new TriShieldClient(new Caller(channel(), key, "", tenant, timeout, retries, telemetry));
  }

  private ManagedChannel channel() {
    var credentials = tls == null ? InsecureChannelCredentials.create() : tls.credentials();
    var channel = Grpc.newChannelBuilder(address(), credentials);
    if (target.startsWith("unix:") && channel instanceof NettyChannelBuilder netty) {
      // gRPC sets this TCP option on every socket, and Netty would warn of it at each connection.
      netty.withOption(ChannelOption.SO_KEEPALIVE, null).overrideAuthority("localhost");
    }
    if (tls != null && tls.serverName() != null) {
      channel.overrideAuthority(tls.serverName());
    }
    return channel.maxInboundMessageSize(MAX_MESSAGE_BYTES).build();
  }

  /** A socket's path has to reach gRPC as an absolute URI. */
  private String address() {
    if (!target.startsWith("unix:")) {
      return target;
    }
    return "unix://" + Path.of(target.substring("unix:".length())).toUri().getRawPath();
  }
}
