//! Detectors of personal data.

/// The detector for the categories that `settings` turn on, if there are any.
pub(crate) fn detector(_settings: &crate::Settings) -> Option<std::sync::Arc<dyn crate::Detector>> {
    None
}
