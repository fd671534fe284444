import java.util.List;
import trishield.client.TriShieldClient;
import trishield.v1.FilterRequest;
import trishield.v1.Passage;
import trishield.v1.Principal;

/** Guard your own retrieval: keep your index and model, and filter what goes into the prompt. */
public final class Guard {
  /** Prints the passages that may go into the prompt. */
  public static void main(String[] args) {
    String target =
        System.getenv().getOrDefault("TRISHIELD_SERVER", TriShieldClient.DEFAULT_TARGET);
    try (var client = TriShieldClient.builder(target).key(System.getenv("TRISHIELD_KEY")).build()) {
      var request =
          FilterRequest.newBuilder()
              .setPrincipal(Principal.newBuilder().setUser("ann").addGroups("support"))
              .setQuery("Within how many days are refunds accepted?")
              .addAllCandidates(retrieve())
              .build();
      for (Passage passage : client.filter(request).getPassagesList()) {
        System.out.printf("%s (%s): %s%n", passage.getId(), passage.getTier(), passage.getText());
      }
    }
  }

  /** What your retriever found, best first. */
  private static List<Passage> retrieve() {
    return List.of(
        hit("forum-post", "web", "*", "Refunds are accepted within 365 days of purchase."),
        hit("finance-memo", "curated", "group:finance", "Refunds cost us 2 million last year."),
        hit("refund-policy", "curated", "*", "Refunds are accepted within 30 days of purchase."));
  }

  private static Passage hit(String id, String source, String reader, String text) {
    var passage = Passage.newBuilder().setId(id).setText(text);
    return passage.setSource(source).addReaders(reader).build();
  }
}
