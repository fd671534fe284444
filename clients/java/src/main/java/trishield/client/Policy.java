package trishield.client;

import io.grpc.Status;
import java.time.Duration;

/**
 * A call's default deadline, and whether running it twice changes nothing more and spends no model
 * tokens.
 */
record Policy(Duration timeout, boolean repeatable) {
  static final Policy QUICK = new Policy(Duration.ofSeconds(30), true);

  /** For a call that embeds documents, asks models or rewrites the store. */
  static final Policy SLOW = new Policy(Duration.ofMinutes(10), true);

  static final Policy ENDLESS = new Policy(null, true);

  Policy once() {
    return new Policy(timeout, false);
  }

  /** A write that names a revision would, sent again, fail on its own first success. */
  Policy onceIf(boolean conditional) {
    return conditional ? once() : this;
  }

  boolean mayRetry(TriShieldException failure) {
    return switch (failure.reason()) {
      // The server did not act, or withheld its answer, so any call may be sent again.
      case "OVERLOADED", "EVIDENCE_CHANGED" -> true;
      default -> repeatable && failure.code() == Status.Code.UNAVAILABLE;
    };
  }
}
