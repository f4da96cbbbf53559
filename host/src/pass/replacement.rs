//! Asks the API server whether it would admit an object's replacement, before the object is deleted.

use std::sync::Arc;

use serde_json::Value;

use crate::model::{ApiError, Object, Write, Writer};
use crate::planner::prepare;

/// Fails if the API server would refuse `replacement` once `live` has gone.
pub(super) fn check(
    writer: &dyn Writer,
    live: &Object,
    replacement: &Arc<Value>,
) -> Result<(), ApiError> {
    let validate = |object| writer.write(&live.id, &Write::Validate(object)).map(drop);
    match validate(replacement.clone()) {
        // The server allocates before it validates, so this refusal hides any other.
        Err(error) if error.message.contains("already allocated") => {
            validate(prepare::without_allocations(live, replacement).into())
        }
        result => result,
    }
}
