package trishield.client;

import java.util.function.Consumer;
import trishield.v1.Document;
import trishield.v1.IndexRequest;
import trishield.v1.IndexResponse;
import trishield.v1.RagServiceGrpc;

/**
 * How documents are sent.
 *
 * @param batchDocuments the most documents in one call; the server takes at most 1,000
 * @param batchBytes the most bytes in one call; a larger document travels alone
 * @param onBatch sees each batch's response once it is durable
 */
public record Bulk(int batchDocuments, int batchBytes, Consumer<IndexResponse> onBatch) {
  /** Batches of 500 documents or 4 MiB. */
  public static final Bulk DEFAULT = new Bulk(500, 4 << 20, response -> {});

  /** The same batches, with a listener. */
  public Bulk withOnBatch(Consumer<IndexResponse> listener) {
    return new Bulk(batchDocuments, batchBytes, listener);
  }

  IndexResponse index(Caller caller, Iterable<Document> documents) {
    var total = IndexResponse.newBuilder();
    var batch = IndexRequest.newBuilder();
    long size = 0;
    for (Document document : documents) {
      int count = batch.getDocumentsCount();
      int length = document.getSerializedSize();
      if (count > 0 && (count >= batchDocuments || size + length > batchBytes)) {
        send(caller, batch.build(), total);
        batch.clear();
        size = 0;
      }
      batch.addDocuments(document);
      size += length;
    }
    if (batch.getDocumentsCount() > 0) {
      send(caller, batch.build(), total);
    }
    return total.build();
  }

  private void send(Caller caller, IndexRequest batch, IndexResponse.Builder total) {
    boolean conditional = batch.getDocumentsList().stream().anyMatch(Document::hasExpectedRevision);
    IndexResponse response;
    try {
      response =
          caller.unary(RagServiceGrpc.getIndexMethod(), Policy.SLOW.onceIf(conditional), batch);
    } catch (TriShieldException failure) {
      throw failure.afterIndexing(total.getResultsList());
    }
    total.clearReport().mergeFrom(response);
    onBatch.accept(response);
  }
}
