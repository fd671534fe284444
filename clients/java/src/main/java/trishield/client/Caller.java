package trishield.client;

import com.google.protobuf.Message;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.opentelemetry.api.OpenTelemetry;
import java.time.Duration;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** A channel, and what a client adds to each call on it. */
record Caller(
    ManagedChannel channel,
    String key,
    String userToken,
    String tenant,
    Duration timeout,
    int retries,
    Supplier<OpenTelemetry> telemetry) {

  Caller withUserToken(String token) {
    String value = headerValue("the user token", token);
    return new Caller(channel, key, value, tenant, timeout, retries, telemetry);
  }

  Caller withTenant(String name) {
    return new Caller(channel, key, userToken, name, timeout, retries, telemetry);
  }

  Caller withTimeout(Duration limit) {
    return new Caller(channel, key, userToken, tenant, limit, retries, telemetry);
  }

  <Q extends Message, R> R unary(MethodDescriptor<Q, R> method, Policy policy, Q request) {
    return new Call<>(this, method, policy).unary(inTenant(request));
  }

  /** Passes on each response until the receiver returns false. */
  <Q, R> void stream(
      MethodDescriptor<Q, R> method, Policy policy, Q request, Predicate<R> receiver) {
    new Call<>(this, method, policy).stream(request, receiver);
  }

  @SuppressWarnings("unchecked") // A message's builder builds that message's own type.
  <Q extends Message> Q inTenant(Q request) {
    var field = request.getDescriptorForType().findFieldByName("tenant");
    if (tenant.isEmpty() || request.hasField(field)) {
      return request;
    }
    return (Q) request.toBuilder().setField(field, tenant).build();
  }

  Metadata credentials() {
    Metadata headers = new Metadata();
    if (!key.isEmpty()) {
      put(headers, "authorization", "Bearer " + key);
    }
    if (!userToken.isEmpty()) {
      put(headers, "x-trishield-user-token", userToken);
    }
    return headers;
  }

  static void put(Metadata headers, String name, String value) {
    headers.put(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER), value);
  }

  /** A secret read from a file ends in a newline. gRPC would log a bad one, and drop the header. */
  static String headerValue(String name, String secret) {
    String value = secret == null ? "" : secret.strip();
    if (!value.chars().allMatch(letter -> letter >= ' ' && letter <= '~')) {
      throw new IllegalArgumentException(name + " may hold only printable ASCII characters");
    }
    return value;
  }

  /** Leaves out the secrets that a record would print. */
  @Override
  public String toString() {
    return channel.toString();
  }
}
