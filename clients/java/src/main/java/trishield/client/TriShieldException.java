package trishield.client;

import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import com.google.rpc.RetryInfo;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import trishield.v1.Screening;

/** A failed call. A refusal to answer is not one: it is a normal response with a status. */
public final class TriShieldException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Status.Code code;
  private final String reason;
  private final String field;
  private final Duration retryAfter;
  private List<Screening> indexed = List.of();

  TriShieldException(StatusRuntimeException failure) {
    super(describe(failure.getStatus()), failure);
    code = failure.getStatus().getCode();
    ErrorInfo info = ErrorInfo.getDefaultInstance();
    Duration hint = null;
    try {
      for (Any detail : StatusProto.fromThrowable(failure).getDetailsList()) {
        if (detail.is(ErrorInfo.class)) {
          info = detail.unpack(ErrorInfo.class);
        } else if (detail.is(RetryInfo.class)) {
          var delay = detail.unpack(RetryInfo.class).getRetryDelay();
          hint = Duration.ofSeconds(delay.getSeconds(), delay.getNanos());
        }
      }
    } catch (InvalidProtocolBufferException unreadable) {
      addSuppressed(unreadable);
    }
    reason = info.getReason().isEmpty() ? code.name() : info.getReason();
    field = info.getMetadataOrDefault("field", "");
    retryAfter = hint;
  }

  /** gRPC calls every failure to connect an "io exception"; only its cause says why, and where. */
  private static String describe(Status status) {
    String description = Objects.requireNonNullElse(status.getDescription(), "");
    Throwable cause = status.getCause();
    if (cause == null || cause.getMessage() == null) {
      return description;
    }
    return description.isEmpty() ? cause.getMessage() : description + ": " + cause.getMessage();
  }

  /** The gRPC status code. */
  public Status.Code code() {
    return code;
  }

  /** What to branch on, such as "STALE_REVISION". A transport failure has the code's name. */
  public String reason() {
    return reason;
  }

  /** Under "INVALID_INPUT", the field at fault; otherwise empty. */
  public String field() {
    return field;
  }

  /** How long the server asks the caller to wait. */
  public Optional<Duration> retryAfter() {
    return Optional.ofNullable(retryAfter);
  }

  /** From {@code index}: the results of the batches that were acknowledged before this failure. */
  public List<Screening> indexed() {
    return indexed;
  }

  TriShieldException afterIndexing(List<Screening> results) {
    indexed = List.copyOf(results);
    return this;
  }

  @Override
  public String toString() {
    return getClass().getName() + ": " + reason + ": " + getMessage();
  }
}
