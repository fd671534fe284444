"""End users' JWTs, verified against their issuer's published keys."""

import asyncio
import time

import jwt

from trishield.authorities.settings import JwtSettings
from trishield.model.errors import AuthorityUnavailable, InvalidInput, Unauthenticated
from trishield.model.identity import Principal

# Asymmetric only: with a shared-secret algorithm, the published key would sign tokens too.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_KEYS_FRESH_SECONDS = 300
# A token with an unknown key id may mean new keys, but such tokens must not be able to flood the issuer.
_REFETCH_SECONDS = 10
_CLOCK_SKEW_SECONDS = 30


class JwtVerifier:
    def __init__(self, settings: JwtSettings) -> None:
        self._settings = settings
        self._issuer = jwt.PyJWKClient(str(settings.jwks_url), cache_jwk_set=False, timeout=5)
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched = float("-inf")
        self._fetching = asyncio.Lock()

    async def verify(self, token: str) -> Principal:
        settings = self._settings
        try:
            claims = jwt.decode(
                token,
                await self._key(jwt.get_unverified_header(token).get("kid")),
                algorithms=_ALGORITHMS,
                issuer=settings.issuer,
                audience=settings.audience,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", settings.user_claim]},
            )
            user, groups = claims[settings.user_claim], claims.get(settings.groups_claim) or []
            groups = groups if isinstance(groups, list) else [groups]
            if not all(isinstance(name, str) and name for name in [user, *groups]):
                raise Unauthenticated(f"the user token's {settings.user_claim} or {settings.groups_claim} is not text")
            return Principal(user, tuple(groups))
        except (jwt.PyJWTError, InvalidInput, UnicodeError) as error:
            raise Unauthenticated(f"the user token was refused ({type(error).__name__}); get a new one") from None

    async def _key(self, key_id: str | None) -> jwt.PyJWK:
        if self._is_due(key_id):
            async with self._fetching:
                if self._is_due(key_id):
                    await self._fetch()
        if key_id not in self._keys:
            raise Unauthenticated("the user token is signed with a key that its issuer does not publish")
        return self._keys[key_id]

    def _is_due(self, key_id: str | None) -> bool:
        return time.monotonic() - self._fetched > (_KEYS_FRESH_SECONDS if key_id in self._keys else _REFETCH_SECONDS)

    async def _fetch(self) -> None:
        try:
            published = await asyncio.to_thread(self._issuer.get_jwk_set)
        except (jwt.PyJWTError, OSError, ValueError) as error:
            raise AuthorityUnavailable(f"could not fetch jwt.jwks_url ({type(error).__name__})") from None
        self._keys = {key.key_id: key for key in published.keys if key.public_key_use in ("sig", None)}
        self._fetched = time.monotonic()
