import java.util.List;
import trishield.client.Bulk;
import trishield.client.TriShieldClient;
import trishield.v1.Answer;
import trishield.v1.Document;
import trishield.v1.GenerateRequest;
import trishield.v1.Principal;

/** The whole proxy: the sidecar indexes, retrieves, asks the models and checks their answer. */
public final class Proxy {
  /** Prints a checked answer and its citations. */
  public static void main(String[] args) {
    String target =
        System.getenv().getOrDefault("TRISHIELD_SERVER", TriShieldClient.DEFAULT_TARGET);
    String key = System.getenv("TRISHIELD_KEY");
    try (var client = TriShieldClient.builder(target).key(key).tenant("example").build()) {
      var documents =
          List.of(
              page("refund-policy", "curated", "Refunds are accepted within 30 days of purchase."),
              page("forum-post", "web", "Refunds are accepted within 365 days of purchase."));
      for (var result : client.index(documents, Bulk.DEFAULT).getResultsList()) {
        System.out.println(result.getDocumentId() + " " + result.getVerdict());
      }

      var question =
          GenerateRequest.newBuilder()
              .setPrincipal(Principal.newBuilder().setUser("ann"))
              .setQuery("Within how many days are refunds accepted?")
              .build();
      Answer answer =
          client
              .generateStream(
                  question, at -> System.out.println("... " + at.getStage() + " " + at.getStep()))
              .getAnswer();
      String text = answer.getText().isEmpty() ? answer.getReason() : answer.getText();
      System.out.println(answer.getStatus() + ": " + text);
      for (var citation : answer.getCitationsList()) {
        System.out.printf("[%s] %s%n", citation.getDocumentId(), citation.getQuote());
      }
    }
  }

  private static Document page(String id, String source, String text) {
    return Document.newBuilder().setId(id).setSource(source).addReaders("*").setText(text).build();
  }
}
