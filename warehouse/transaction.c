#include "warehouse/transaction.h"

#include "warehouse/warehouse.h"

struct writer *transaction_writer_new(struct transaction *transaction, size_t memory_bytes)
{
    struct writer *writer = transaction->ops->writer_new(transaction, memory_bytes);
    vec_push(&transaction->writers, writer);
    return writer;
}

enum status transaction_commit(struct transaction *transaction, const struct commit *commit,
                               struct error *err)
{
    return transaction->ops->commit(transaction, commit, err);
}

void transaction_free(struct transaction *transaction)
{
    if (!transaction)
        return;
    VEC_EACH (writer, &transaction->writers)
        (*writer)->ops->free(*writer);
    vec_release(&transaction->writers);
    transaction->ops->free(transaction);
}

enum status commit_without_rows(struct warehouse *warehouse, const struct commit *commit,
                                struct error *err)
{
    struct transaction *transaction = NULL;
    enum status status =
        warehouse->ops->begin(warehouse, &(struct transaction_options){0}, &transaction, err);
    if (status == STATUS_OK)
        status = transaction_commit(transaction, commit, err);
    transaction_free(transaction);
    return status;
}
