package trishield.client;

import io.grpc.ChannelCredentials;
import io.grpc.TlsChannelCredentials;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/**
 * PEM files that secure the connection.
 *
 * @param ca the authorities to trust, or null for the JVM's own
 * @param cert the client's certificate chain, or null unless TLS is mutual
 * @param key its private key, in PKCS #8
 * @param serverName the name on the server's certificate, or null for the target's host
 */
public record Tls(Path ca, Path cert, Path key, String serverName) {
  /** Checks that a certificate comes with its key. */
  public Tls {
    if ((cert == null) != (key == null)) {
      throw new IllegalArgumentException("mutual TLS needs both cert and key");
    }
  }

  /** Trusts the JVM's own authorities. */
  public static Tls system() {
    return trusting(null);
  }

  /** Trusts the authorities in this file alone. */
  public static Tls trusting(Path ca) {
    return new Tls(ca, null, null, null);
  }

  /** Also proves who the client is. */
  public Tls withIdentity(Path cert, Path key) {
    return new Tls(ca, cert, key, serverName);
  }

  /** Expects this name on the server's certificate. */
  public Tls withServerName(String serverName) {
    return new Tls(ca, cert, key, serverName);
  }

  ChannelCredentials credentials() {
    var credentials = TlsChannelCredentials.newBuilder();
    try {
      if (ca != null) {
        credentials.trustManager(ca.toFile());
      }
      if (cert != null) {
        credentials.keyManager(cert.toFile(), key.toFile());
      }
    } catch (IOException unreadable) {
      throw new UncheckedIOException(unreadable);
    }
    return credentials.build();
  }
}
